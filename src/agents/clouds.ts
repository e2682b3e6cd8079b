/** What several agents share: the clouds and vendors through which they reach a model. */

export const CLOUD_NAMES = ['aws', 'google'] as const;
export type CloudName = (typeof CLOUD_NAMES)[number];

export interface Cloud {
  /** The files in which the cloud's SDK finds its login. */
  credentials: string[];
  variables: string[];
  /** Where the models are, and where a login is refreshed. */
  hosts: string[];
  /** Where a machine in that cloud gets its login. */
  addresses: string[];
}

/** Spelt without `*`, which would also match a bucket such as `sts.us-x.s3.us-west-2.amazonaws.com`. */
const AWS_REGION = `[a-z][a-z]-{${['gov-????', '????', '?????', '???????', '?????????'].join()}}-[0-9]`.replaceAll(
  '?',
  '[a-z]',
);

export const CLOUDS: Record<CloudName, Cloud> = {
  aws: {
    credentials: ['~/.aws/{credentials,sso/cache/**,cli/cache/**}'],
    variables: ['AWS_*'],
    hosts: [`{bedrock,bedrock-runtime,sts,oidc,portal.sso}.${AWS_REGION}.amazonaws.com`, 'sts.amazonaws.com'],
    addresses: ['169.254.169.254', '169.254.170.2', '169.254.170.23'],
  },
  google: {
    credentials: ['~/.config/gcloud/application_default_credentials.json'],
    variables: [
      'GOOGLE_APPLICATION_CREDENTIALS',
      'GOOGLE_CLOUD_*',
      'GCLOUD_PROJECT',
      'CLOUD_ML_REGION',
      'VERTEX_REGION_*',
    ],
    hosts: ['{aiplatform,*-aiplatform,oauth2,sts,iamcredentials}.googleapis.com', 'metadata.google.internal'],
    addresses: ['169.254.169.254'],
  },
};

/** For the agents that can use any vendor's model. */
export const VENDOR_VARIABLES = [
  ...['ANTHROPIC_*', 'OPENAI_*', 'AZURE_OPENAI_*', 'VERTEXAI_*', 'OLLAMA_HOST'],
  ...[
    'GEMINI',
    'GOOGLE_GENERATIVE_AI',
    'OPENROUTER',
    'GROQ',
    'XAI',
    'MISTRAL',
    'DEEPSEEK',
    'CEREBRAS',
    'AI_GATEWAY',
  ].map((vendor) => `${vendor}_API_KEY`),
];
export const VENDOR_HOSTS = ['openrouter.ai', 'api.{groq.com,x.ai,mistral.ai,deepseek.com,cerebras.ai}'];
