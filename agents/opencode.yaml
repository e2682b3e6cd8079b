kind: AgentKnoxAgent
name: opencode
command: opencode

recognise:
  programs: '{,.}opencode{,.exe}'

# It waits out its command timeout after any shell that dies of a signal.
needsExitStatus: true

state: '~/.{opencode,cache/opencode,config/opencode,local/share/opencode,local/state/opencode}/**'
logins: '~/.local/share/opencode/{auth.json,mcp-auth.json,opencode.db*}'
hooks: '~/.{config/opencode,opencode}/{plugin,tool}{,s}/**'
# opencode also reads these in every folder above the project.
projectHooks:
  - '${workspace}/{,.opencode/}{opencode,tui}.json{,c}'
  - '${workspace}/.opencode/{plugin,tool}{,s}/**'
  - '~/{,*/}{opencode,tui}.json{,c}'
settings:
  - '~/.{config/opencode,opencode}/{opencode.json*,config.json,tui.json*,package.json,node_modules/**}'
  - '~/.cache/opencode/{packages,node_modules}/**'
  - '${workspace}/.opencode/node_modules/**'
downloads: '${workspace}/.opencode/package.json'

variables: OPENCODE_*
anyVendor: true
hosts: opencode.ai
clouds:
  aws:
    files: &settings [~/.config/opencode/opencode.json, ~/.config/opencode/opencode.jsonc, '${workspace}/opencode.json']
    holding: '"amazon-bedrock'
  google: { files: *settings, holding: '"google-vertex' }

tools:
  read: [glob, grep, list, read]
  write: [apply_patch, edit, multiedit, patch, write]
  network: [webfetch, websearch]
  exec: [bash, task]
  harmless: [question, todoread, todowrite]
transcript: opencode
