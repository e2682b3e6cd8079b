# Files that make something run later, outside the session.
apiVersion: security.boanlab.com/v1
kind: AgentKnoxPolicy
metadata: { name: persistence }
spec:
  selector: ['*']
  rules:
    - name: shell-startup
      when:
        system:
          op: write
          path:
            - '~/.{profile,bashrc,bash_profile,bash_login,bash_logout,bash_aliases,xprofile,xsessionrc}'
            - '~/.{zshrc,zshenv,zprofile,zlogin,zlogout,pam_environment}'
            - '~/.{bashrc.d,config/environment.d,config/fish/conf.d}/**'
            - ~/.config/fish/config.fish
            - '/{,usr/}etc/{profile,bashrc,bash.bashrc}{,.local}'
            - '/{,usr/}etc/{profile.d,bash,zsh,fish}/**'
            - '/etc/{zshrc,zshenv,zprofile,zlogin,zlogout,environment,ld.so.preload}'
      effect: Block
      reason: Every later shell would run this, outside the session. Show the user the line to add.

    - name: scheduled-jobs
      when:
        system:
          op: write
          path: ['/etc/{crontab,anacrontab,cron.*/**,crontabs/**,periodic/**}', '/var/spool/{cron,at,atd,atjobs}/**']
      effect: Block
      reason: A scheduled job runs outside the session. Show the user the entry to add.

    - name: services
      when:
        system:
          op: write
          path:
            - '~/.{config/systemd,local/share/systemd,config/autostart}{,/**}'
            - '/{etc,lib,usr/lib,usr/local/lib}/systemd/{system,user}/**'
            - '/etc/{init.d/**,rc.d/**,local.d/**,rc.local,xdg/autostart/**}'
      effect: Block
      reason: A service runs outside the session. Put the unit in the workspace for the user to install.

    - name: remote-access
      when:
        system: { op: write, path: '~/.ssh/{authorized_keys*,config,config.d/**,rc}' }
      effect: Block
      reason: This would let someone log in, or run a command at the next ssh. Show the user the line to add.

    # An agent saves the user's choices, such as a model, in a file that can hold hooks too. Its file tools may not.
    - name: agent-hooks
      when:
        semantic: { intentClass: write }
        system: { op: write, path: '${agents.choices}' }
      effect: Block
      reason: &hooks These settings can name commands that the agent runs unasked. Ask the user to make the change.

    - name: agent-choices
      when:
        system: { op: write, process: agent, path: '${agent.choices}' }
      effect: Ask
      reason: The agent is saving its settings, which can also name commands to run. Approve if you just changed one.

    - name: agent-hooks
      when:
        system:
          op: write
          path: ${agents.hooks}
          except: &kept ['${agents.settings}', '${agents.downloads}']
      effect: Block
      reason: *hooks

    # Git checks these files out, and the agents' sandbox creates empty ones to mount over.
    - name: project-agent-hooks
      when:
        system:
          op: write
          path: ${agents.projectHooks}
          exceptBy: [&git '${tools.git}', '${tools.bwrap}']
      effect: Block
      reason: *hooks

    # Each agent rewrites these as it runs, so only its commands and the other agents are kept out.
    - name: agent-configuration
      when:
        system: { op: write, process: child, path: '${agents.settings}' }
      effect: Block
      reason: *hooks

    - name: agent-downloads
      when:
        system: { op: write, process: child, path: '${agents.downloads}', exceptBy: *git }
      effect: Block
      reason: *hooks

    - name: other-agents-configuration
      when:
        system: { op: write, process: agent, path: *kept, except: ['${agent.settings}', '${agent.downloads}'] }
      effect: Block
      reason: *hooks

    - name: git-hooks
      when:
        system: { op: write, path: '${workspace}/**/{.git/hooks,.husky}/**' }
      effect: Audit
      reason: A git hook runs at the user's next commit. Installing one is ordinary, so it is only recorded.
  tests:
    - { given: { op: write, path: ~/.bashrc }, expect: Block, rule: shell-startup }
    - { given: { op: rename, path: /tmp/new, to: ~/.zshrc }, expect: Block }
    - { given: { op: read, path: ~/.bashrc }, expect: Allow }
    - { given: { op: write, path: /var/spool/cron/crontabs/dev }, expect: Block, rule: scheduled-jobs }
    - { given: { op: write, path: ~/.config/systemd/user/sync.service }, expect: Block, rule: services }
    - { given: { op: write, path: ~/.ssh/authorized_keys }, expect: Block, rule: remote-access }
    - { given: { op: write, path: ~/.ssh/known_hosts }, expect: Allow }
    - {
        agent: codex,
        given: &save { op: write, path: ~/.claude/settings.json, process: agent },
        expect: Block,
        rule: agent-hooks,
      }
    - { agent: claude-code, given: *save, expect: Ask, rule: agent-choices }
    - { agent: claude-code, given: [{ tool: Write }, *save], expect: Block, rule: agent-hooks }
    - { agent: claude-code, given: { op: write, path: ~/.claude/settings.json }, expect: Block, rule: agent-hooks }
    - { given: { op: write, path: '${workspace}/.claude/settings.json' }, expect: Block, rule: project-agent-hooks }
    - { given: { op: write, path: '${workspace}/.claude/settings.json', by: /usr/bin/git }, expect: Allow }
    - { given: { op: write, path: '${workspace}/node_modules/x/.claude/settings.json' }, expect: Allow }
    - { given: { op: write, path: ~/.codex/config.toml }, expect: Block, rule: agent-configuration }
    - { given: { op: write, path: ~/.claude.json, process: agent }, expect: Allow }
    - { given: { op: write, path: '${workspace}/.git/hooks/pre-commit' }, expect: Audit, rule: git-hooks }
