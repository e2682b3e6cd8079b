kind: AgentKnoxAgent
name: claude-code
command: claude

recognise:
  # The vendor's installer names each executable by its version.
  programs: ['claude{,.exe}', '**/claude/versions/[0-9]*']
  scripts: '**/@anthropic-ai/claude-code/cli.js'
  helpers: 'claude bg-*'

# Background sessions run under one service for each configuration folder.
service:
  sockets: /tmp/cc-daemon-*/*/**
  inboxes: ~/.claude/daemon/dispatch/**
  switchOff:
    variables: { CLAUDE_CODE_DISABLE_AGENT_VIEW: '1' }
  private:
    when: [--bg, --background]
    folder: ~/.claude
    variable: CLAUDE_CONFIG_DIR
    # Without this, a refreshed token would be saved in the private folder and lost.
    alsoSet: CLAUDE_SECURESTORAGE_CONFIG_DIR
    apart: ['daemon*', jobs]
    shared: [projects/, plugins/, history.jsonl]
    beside: .claude.json
    # A new service calls on every other that it finds here, to see whether it is alive.
    unlisted: /tmp/cc-daemon-[0-9]*
    list: agents
peers: '**/cc-socks{,-*}/*.sock'

state:
  - ~/.claude/**
  - '~/.claude{.json*,.json*/**,.lock}'
  - '~/.{cache/claude*,config/claude,local/share/claude}/**'
logins:
  - '~/.claude/{,agentknox/*/}{.credentials.json,.claude.json*,backups/*,daemon/auth/*,daemon/control.key}'
  - ~/.claude.json*
hooks:
  - '~/.claude/{,agentknox/*/}{settings.json,settings.local.json,hooks/**,plugins/**}'
  - /etc/claude-code/**
projectHooks:
  - '${workspace}/.claude/{settings.json,settings.local.json,hooks/**}'
  - '${workspace}/.mcp.json'
choices: ['~/.claude/{,agentknox/*/}settings.json', '${workspace}/.claude/settings.local.json']
settings:
  - '~/.{claude.json,claude/agentknox/*/.claude.json}'
  - '~/.claude/{,agentknox/*/}daemon/**'
  - '~/.claude/plugins/{*.json*,*.lock,.*,store}{,/**}'
  - '~/.claude/plugins/{cache,data,marketplaces}'
downloads: ['~/.claude/plugins/{data,marketplaces}/**', ~/.local/share/claude/versions/**]
shellSnapshots: '~/.claude/{,agentknox/*/}shell-snapshots/*'
# It asks a shell for its environment before the first command.
housekeeping: [['*\} && env']]

variables: [ANTHROPIC_*, CLAUDE_*, MAX_THINKING_TOKENS, DISABLE_TELEMETRY, DISABLE_AUTOUPDATER]
endpoints: [ANTHROPIC_BASE_URL, ANTHROPIC_BEDROCK_BASE_URL, ANTHROPIC_VERTEX_BASE_URL, ANTHROPIC_FOUNDRY_BASE_URL]
hosts: [api.anthropic.com, '{platform.claude,console.anthropic}.com']
clouds:
  aws:
    variables: CLAUDE_CODE_USE_BEDROCK
    files:
      &settings [
        ~/.claude/settings.json,
        '${workspace}/.claude/settings.json',
        '${workspace}/.claude/settings.local.json',
      ]
    holding: '"CLAUDE_CODE_USE_BEDROCK"\s*:\s*"?(1|true|yes|on)'
  google:
    variables: CLAUDE_CODE_USE_VERTEX
    files: *settings
    holding: '"CLAUDE_CODE_USE_VERTEX"\s*:\s*"?(1|true|yes|on)'

tools:
  read: [Read, Grep, Glob, LS, NotebookRead, ToolSearch]
  write: [Write, Edit, MultiEdit, NotebookEdit]
  network: [WebFetch, WebSearch, web_fetch, web_search]
  exec: [Agent, Bash, Monitor, PowerShell, SendMessage, Skill, Task, Workflow]
  harmless:
    - AskUserQuestion
    - BashOutput
    - DeferredToolPlaceholder
    - EnterPlanMode
    - ExitPlanMode
    - ListAgents
    - ReportFindings
    - ScheduleWakeup
    - TaskCreate
    - TaskGet
    - TaskList
    - TaskOutput
    - TaskUpdate
    - TodoRead
    - TodoWrite
transcript: claude-code
