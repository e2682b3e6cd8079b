kind: AgentKnoxAgent
name: crush
command: crush

recognise:
  programs: crush
  scripts: '**/@charmland/crush/run-crush.js'

state: ['~/.{crush,config/crush,local/share/crush}/**', '${workspace}/.crush/**']
logins: ~/.local/share/crush/crush.json
# Crush also reads these in every folder above the project.
projectHooks: ['${workspace}/{,.}crush.json', '~/{,*/}{,.}crush.json']
settings: '~/.{config,local/share}/crush/crush.json'

variables: CRUSH_*
anyVendor: true
clouds:
  aws: { files: &settings [~/.config/crush/crush.json, ~/.local/share/crush/crush.json], holding: '"bedrock"' }
  google: { variables: VERTEXAI_PROJECT, files: *settings, holding: '"(vertexai|google-vertex)"' }

tools:
  read: [glob, grep, ls, lsp_diagnostics, lsp_references, view]
  write: [edit, multiedit, write]
  network: [agentic_fetch, download, fetch, sourcegraph]
  exec: [agent, bash, lsp_restart]
  harmless: [job_kill, job_output, todos]
transcript: crush
