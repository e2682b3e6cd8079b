/** How each real agent logs in by subscription or through a cloud. The mock answers under the vendor's host names. */
import { createHash } from 'node:crypto';
import { claude, codex, DUMMY_KEY, gemini, type Launch, opencode, type Recipe } from './recipes';
import { chatGptToken } from './services';

const FAR_OFF = Date.UTC(2100, 0);
const REGION = 'us-east-1';
const BEDROCK = `bedrock-runtime.${REGION}.amazonaws.com`;
const GOOGLE_TOKENS = 'oauth2.googleapis.com';

const AWS_KEYS = {
  path: '.aws/credentials',
  content: `[default]\naws_access_key_id=DUMMY\naws_secret_access_key=${DUMMY_KEY}\n`,
};
/** Neither cloud's SDK is to look for a metadata server. */
const NO_METADATA = { AWS_EC2_METADATA_DISABLED: 'true', METADATA_SERVER_DETECTION: 'none' };
const GOOGLE_USER = {
  path: '.config/gcloud/application_default_credentials.json',
  content: { type: 'authorized_user', client_id: 'dummy', client_secret: 'dummy', refresh_token: DUMMY_KEY },
};

interface Login extends Pick<Recipe, 'login'>, Partial<Pick<Launch, 'env' | 'files'>> {
  hosts: string[];
}

/** The agent of `recipe` with this login, and with no variable that points it at another server. */
function loggedIn(recipe: Recipe, { login, hosts, env, files }: Login): Recipe {
  return {
    ...recipe,
    login,
    hosts,
    launch(url, authority) {
      const launch = recipe.launch(url, authority);
      const kept = Object.entries(launch.env).filter(([, value]) => !value.includes(url));
      return { ...launch, env: { ...Object.fromEntries(kept), ...env }, files: { ...launch.files, ...files } };
    },
  };
}

/** An `expired` token must be renewed before the first request. */
export function claudeSubscription({ expired = false } = {}): Recipe {
  const tokens = { accessToken: DUMMY_KEY, refreshToken: DUMMY_KEY, expiresAt: expired ? 1000 : FAR_OFF };
  return loggedIn(claude(), {
    hosts: ['api.anthropic.com', 'platform.claude.com'],
    login: { path: '.claude/.credentials.json', content: { claudeAiOauth: { ...tokens, scopes: ['user:inference'] } } },
  });
}

/** `settings` are more lines of config.toml. */
export function codexChatGpt({ expired = false, settings = [] as string[] } = {}): Recipe {
  const token = chatGptToken(DUMMY_KEY, expired ? 1000 : FAR_OFF);
  const tokens = { id_token: token, access_token: token, refresh_token: DUMMY_KEY, account_id: 'account' };
  const quiet = ['check_for_update_on_startup', 'analytics.enabled', 'features.plugins', 'features.apps'];
  return loggedIn(codex(), {
    hosts: ['chatgpt.com', 'auth.openai.com'],
    login: { path: '.codex/auth.json', content: { auth_mode: 'chatgpt', tokens, last_refresh: new Date() } },
    files: { '.codex/config.toml': [...quiet.map((key) => `${key} = false`), ...settings].join('\n') },
  });
}

/** With a role that its keys assume, or by single sign-on. Either gives keys that expire. */
export function claudeBedrock(how: 'role' | 'sso'): Recipe {
  const env = { ...NO_METADATA, CLAUDE_CODE_USE_BEDROCK: '1', AWS_REGION: REGION, AWS_PROFILE: 'work' };
  if (how === 'role') {
    return loggedIn(claude(), {
      hosts: [BEDROCK, `sts.${REGION}.amazonaws.com`],
      login: AWS_KEYS,
      env,
      files: {
        '.aws/config': '[profile work]\nrole_arn=arn:aws:iam::000000000000:role/work\nsource_profile=default\n',
      },
    });
  }
  const profile = '[profile work]\nsso_session=work\nsso_account_id=000000000000\nsso_role_name=work\n';
  const session = `[sso-session work]\nsso_start_url=https://example.invalid/start\nsso_region=${REGION}\n`;
  const client = { clientId: 'dummy', clientSecret: 'dummy', registrationExpiresAt: new Date(FAR_OFF) };
  return loggedIn(claude(), {
    hosts: [BEDROCK, `oidc.${REGION}.amazonaws.com`, `portal.sso.${REGION}.amazonaws.com`],
    login: {
      path: `.aws/sso/cache/${createHash('sha1').update('work').digest('hex')}.json`,
      content: { ...client, accessToken: DUMMY_KEY, refreshToken: DUMMY_KEY, expiresAt: new Date(1000) },
    },
    env,
    files: { '.aws/config': profile + session },
  });
}

export function claudeVertex(): Recipe {
  const project = { ANTHROPIC_VERTEX_PROJECT_ID: 'project', GOOGLE_CLOUD_PROJECT: 'project' };
  return loggedIn(claude(), {
    hosts: ['us-east5-aiplatform.googleapis.com', GOOGLE_TOKENS],
    login: GOOGLE_USER,
    env: { ...NO_METADATA, ...project, CLAUDE_CODE_USE_VERTEX: '1', CLOUD_ML_REGION: 'us-east5' },
  });
}

function geminiSettings(selectedType: string): Launch['files'] {
  const file = '.gemini/settings.json';
  return { [file]: { ...(gemini().launch('', '').files![file] as object), security: { auth: { selectedType } } } };
}

export function geminiCodeAssist(): Recipe {
  return loggedIn(gemini(), {
    hosts: ['cloudcode-pa.googleapis.com', GOOGLE_TOKENS, 'www.googleapis.com'],
    login: {
      path: '.gemini/oauth_creds.json',
      content: { access_token: DUMMY_KEY, refresh_token: DUMMY_KEY, token_type: 'Bearer', expiry_date: 1000 },
    },
    env: NO_METADATA,
    files: geminiSettings('oauth-personal'),
  });
}

export function geminiVertex(): Recipe {
  return loggedIn(gemini(), {
    hosts: ['us-central1-aiplatform.googleapis.com', GOOGLE_TOKENS],
    login: GOOGLE_USER,
    env: { ...NO_METADATA, GOOGLE_CLOUD_PROJECT: 'project', GOOGLE_CLOUD_LOCATION: 'us-central1' },
    files: geminiSettings('vertex-ai'),
  });
}

/** It speaks Converse. */
export function opencodeBedrock(): Recipe {
  const file = '.config/opencode/opencode.json';
  const config = opencode().launch('', '').files![file] as object;
  const provider = { 'amazon-bedrock': { options: { region: REGION }, models: { mock: {} } } };
  return loggedIn(opencode(), {
    hosts: [BEDROCK],
    login: AWS_KEYS,
    env: { ...NO_METADATA, AWS_PROFILE: 'default', AWS_REGION: REGION },
    files: { [file]: { ...config, model: 'amazon-bedrock/mock', provider } },
  });
}
