kind: AgentKnoxAgent
name: copilot
command: copilot

recognise:
  programs: [copilot, 'copilot-linux-{x64,arm64}']
  scripts: '**/@github/copilot/{npm-loader,index}.js'
keyring: true
# It asks a login shell for its environment and, with no login of its own, gh for a token.
housekeeping: [["printf %s '__copilot_login_env_snapshot_*"], [auth, token]]

state: '~/.{copilot,cache/copilot,config/github-copilot}/**'
logins:
  - '~/.copilot/{config.json,providers.json,mcp-oauth-config/*,mcp-secrets/*}'
  - '~/.config/github-copilot/{hosts,apps}.json'
hooks: '~/.copilot/{settings.json,hooks/**,installed-plugins/**,extensions/**}'
projectHooks:
  - '${workspace}/.github/{hooks/**,extensions/**,copilot/settings{,.local}.json,mcp.json,lsp.json}'
  - '${workspace}/{.mcp.json,.vscode/mcp.json}'
settings: ['~/.copilot/*config.json', ~/.cache/copilot/pkg/**]

variables: [COPILOT_*, GH_HOST]
firstOf: [COPILOT_GITHUB_TOKEN, GH_TOKEN, GITHUB_TOKEN]
endpoints: COPILOT_PROVIDER_BASE_URL
hosts: githubcopilot.com

tools:
  read: [glob, grep, rg, view]
  write: [apply_patch, create, edit, str_replace_editor]
  network: [web_fetch, web_search]
  exec: [bash, task, write_agent, write_bash]
  harmless:
    [
      ask_user,
      fetch_copilot_cli_documentation,
      list_agents,
      list_bash,
      read_agent,
      read_bash,
      report_intent,
      session_store_sql,
      skill,
      sql,
      stop_bash,
      update_todo,
    ]
transcript: copilot
