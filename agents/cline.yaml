kind: AgentKnoxAgent
name: cline
command: cline

recognise:
  programs: '{,.}cline'

# The terminal UI hands its work to a hub that outlives it. Where it cannot reach one, it does the work itself.
service:
  ports: 25463
  switchOff:
    variables:
      CLINE_SANDBOX: '1'
      CLINE_SANDBOX_DATA_DIR: [$CLINE_DATA_DIR, $CLINE_DIR/data, ~/.cline/data]

state: ~/.cline/**
logins:
  - '~/.cline/data/{secrets.json,settings/providers.json,settings/cline_mcp_settings.json}'
  - '~/.cline/data/{connectors/**,db/connectors.db*,locks/hub/*.json}'
hooks: ['~/.cline/{hooks,plugins}/**', '~/Documents/Cline/{Hooks,Plugins}/**', ~/.agents/plugins/**]
projectHooks: '${workspace}/{.cline/{hooks,plugins},.clinerules/hooks}/**'
settings: '~/.cline/{cron/**,tasks/**,data/db/{cron,tasks}.db*,data/settings/cline_mcp_settings.json}'

variables: CLINE_*
anyVendor: true
hosts: [api.cline.bot, api.workos.com]
clouds:
  aws: { files: ~/.cline/data/settings/providers.json, holding: '"bedrock"' }
  google: { files: ~/.cline/data/settings/providers.json, holding: '"vertex"' }

tools:
  read: [read_files, search_codebase]
  write: [apply_patch, editor]
  network: fetch_web_content
  exec: [run_commands, spawn_agent, team_run_task, team_spawn_teammate, ux_verifier]
  harmless: [ask_question, skills, submit_and_exit]
transcript: cline
