kind: AgentKnoxAgent
name: gemini
command: gemini

recognise:
  programs: gemini
  scripts: '**/gemini-cli/{bundle/gemini.js,dist/index.js}'

state: ~/.gemini/**
logins: '~/.gemini/{oauth_creds.json,.env,gemini-credentials.json,mcp-oauth-tokens.json}'
hooks: ['~/.gemini/{settings.json,extensions/**}', /etc/gemini-cli/**]
projectHooks: '${workspace}/.gemini/{settings.json,policies/**}'
choices: ~/.gemini/settings.json
settings: '~/.gemini/{trusted_hooks.json,trustedFolders.json,policies/**,extensions/extension-enablement.json*}'

variables:
  - GEMINI_*
  - GOOGLE_API_KEY
  - GOOGLE_GENAI_*
  - GOOGLE_CLOUD_PROJECT
endpoints: [GOOGLE_GEMINI_BASE_URL, GOOGLE_VERTEX_BASE_URL]
hosts: '{generativelanguage,cloudcode-pa,oauth2}.googleapis.com'
clouds:
  google:
    variables: GOOGLE_GENAI_USE_VERTEXAI
    files: ~/.gemini/settings.json
    holding: '"selectedType"\s*:\s*"(vertex-ai|compute-default-credentials)"'

tools:
  read: [glob, grep_search, list_directory, read_file, read_many_files, search_file_content]
  write: [replace, write_file]
  network: [google_web_search, web_fetch]
  exec: [invoke_agent, run_shell_command]
  harmless:
    [
      activate_skill,
      ask_user,
      enter_plan_mode,
      list_background_processes,
      read_background_output,
      update_topic,
      write_todos,
    ]
transcript: gemini
