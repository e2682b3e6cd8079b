kind: AgentKnoxAgent
name: qwen
command: qwen

recognise:
  scripts: '**/qwen-code/{,lib/}cli{,-entry}.js'

# Each terminal UI takes prompts from the user's other sessions here.
peers: '**/qwen-socks{,-*}/*.sock'

state: ~/.qwen/**
logins:
  - '~/.qwen/{oauth_creds.json,.env,mcp-oauth-tokens*.json,extension-secrets-*.json,sessions/*.json}'
  - ~/.qwen/extensions/*/.qwen-extension-git-credentials.json
hooks: '~/.qwen/{settings.json,extensions/*/**}'
projectHooks: '${workspace}/{.qwen/settings.json,.mcp.json}'
settings:
  - '~/.qwen/{trustedFolders.json,extensions/*,updates/**,tmp/*/scheduled_tasks.json}'
  # It renames a file from one such name to another, and the fallback cannot tell that it is no directory.
  - ~/.qwen/extensions/extension-enablement.json*/**

variables: [QWEN_*, DASHSCOPE_API_KEY, BAILIAN_CODING_PLAN_API_KEY]
anyVendor: true
hosts: ['dashscope{,-intl,-us}.aliyuncs.com', api-inference.modelscope.cn, '{chat,portal}.qwen.ai']

tools:
  read: [glob, grep_search, list_directory, lsp, read_file, zoom_image]
  write: [edit, notebook_edit, save_memory, write_file]
  network: [web_fetch, web_search]
  exec: [agent, create_sub_session, exec, monitor, run_shell_command, send_message, workflow]
  harmless:
    - ask_user_question
    - enter_plan_mode
    - exit_plan_mode
    - get_goal
    - list_agents
    - skill
    - todo_write
    - tool_search
    - update_goal
transcript: qwen
