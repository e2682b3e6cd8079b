kind: AgentKnoxAgent
name: codex
command: codex

recognise:
  programs: [codex, 'codex-{x86_64,aarch64}-unknown-linux-{musl,gnu}']
  scripts: '**/@openai/codex/bin/codex.js'
  helpers: ['codex-{linux-sandbox,code-mode-host,execve-wrapper}', /proc/self/exe]

# The terminal UI hands its work to an app-server that all of a user's projects share.
service:
  sockets: ['/tmp/codex-daemon-*/*', '~/.codex/app-server-{control,daemon}/*']
  switchOff:
    # With any setting on its command line, Codex runs a server of its own. Older versions refuse --no-daemon.
    args: [-c, features.daemon_auto_start=false]
    stillTries: true
keyring: true

state: ~/.codex/**
logins: '~/.codex/{auth.json,.credentials.json}'
hooks: [~/.codex/hooks.json, /etc/codex/**]
projectHooks: '${workspace}/.codex/{hooks.json,config.toml}'
settings: ['~/.codex/{config.toml,packages/**}']
downloads: ~/.codex/plugins/**
shellSnapshots: ~/.codex/shell_snapshots/*
# To take that snapshot, it has a shell print the whole environment.
housekeeping: [['*# Snapshot file*']]

variables: [OPENAI_*, AZURE_OPENAI_*, CODEX_*]
endpoints: [OPENAI_BASE_URL, AZURE_OPENAI_ENDPOINT]
hosts: ['{api,auth}.openai.com', chatgpt.com]
clouds:
  aws: { files: ~/.codex/config.toml, holding: '^\s*model_provider\s*=\s*.amazon-bedrock' }

tools:
  read: [list_dir, list_mcp_resource_templates, list_mcp_resources, read_file, view_image]
  write: apply_patch
  network: [image_gen__imagegen, web__run, web_search]
  exec:
    - exec
    - exec_command
    - followup_task
    - local_shell
    - resume_agent
    - send_input
    - send_message
    - shell
    - shell_command
    - spawn_agent
    - wait
    - write_stdin
  harmless:
    - clock__curr_time
    - clock__sleep
    - close_agent
    - create_goal
    - get_goal
    - interrupt_agent
    - list_agent_models
    - list_agents
    - request_user_input
    - request_user_input_async
    - send_message_to_user_async
    - update_goal
    - update_plan
    - wait_agent
transcript: codex
