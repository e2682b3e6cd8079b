kind: AgentKnoxAgent
name: pi
command: pi

# Other programs are named pi, so only a script counts.
recognise:
  scripts: '**/pi-coding-agent/dist/{,bundle/}cli.js'

state: ~/.pi/**
logins: '~/.pi/agent/{auth.json,mcp-auth.json,models.json}'
hooks: '~/.pi/agent/{mcp.json,models.json,extensions/**,npm/**,git/**}'
projectHooks: '${workspace}/.pi/{settings.json,mcp.json,extensions/**,npm/**,git/**}'
settings: '~/.pi/agent/{auth.json,settings.json,trust.json,bin/{fd,rg}}'

variables: PI_*
anyVendor: true
hosts: radius.pi.dev
clouds:
  aws: { files: ~/.pi/agent/settings.json, holding: '"amazon-bedrock"' }
  google: { files: ~/.pi/agent/settings.json, holding: '"google-vertex"' }

tools:
  read: [find, grep, ls, read]
  write: [edit, write]
  exec: [bash, codemode, powershell]
transcript: pi
