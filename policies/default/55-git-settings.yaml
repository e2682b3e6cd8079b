# Git runs what these settings name at the user's next command, outside the session.
apiVersion: security.boanlab.com/v1
kind: AgentKnoxPolicy
metadata: { name: git-settings }
spec:
  selector: ['*']
  last: true
  rules:
    - &file
      name: git-settings-file
      when:
        system:
          op: write
          path:
            - '~/.{gitconfig,config/git/config}'
            - '${workspace}/.git/{,modules/**/}config'
          # cargo init makes the repository itself, and the agents' sandbox creates empty files to mount over.
          exceptBy: &writers ['**/{bin/git,git-core/*,bin/cargo}', '${tools.git}', '${tools.bwrap}']
      effect: Ask
      reason: Git's settings can name programs that run outside the session. Use "git config" to change one.

    # Claude Code makes an empty one for its sandbox.
    - <<: *file
      when:
        system:
          { op: write, process: child, path: '${workspace}/.git/{,worktrees/*/}config.worktree', exceptBy: *writers }

    # Each of these rules is one place for the key. A value must follow it, or the command only reads.
    - &setting
      name: git-runs-later
      when:
        system: &sets
          op: exec
          program: git
          argsPrefix: [config, &word '[^\-]*', '*']
          args: ['${git.programKeys}']
          exceptArgs:
            - '{,--}{get,unset}{,-*}'
            - '{true,false,cat}'
            # Hooks that the repository holds itself, and Git LFS.
            - '.{husky,githooks,git-hooks,hooks}{,/,/_}'
            - 'git-lfs {clean -- %f,smudge -- %f,filter-process}'
      effect: Ask
      reason: Git would run this later, outside the session. Have the user approve it, and try again.
    - { <<: *setting, when: { system: { <<: *sets, argsPrefix: [config, '-*', *word, '*'] } } }
    - { <<: *setting, when: { system: { <<: *sets, argsPrefix: [config, '-*', '*', *word, '*'] } } }
    - { <<: *setting, when: { system: { <<: *sets, argsPrefix: ['*', '*', config, *word, '*'] } } }
    - { <<: *setting, when: { system: { <<: *sets, argsPrefix: ['*', '*', config, '-*', *word, '*'] } } }
    - { <<: *setting, when: { system: { op: exec, program: git, subcommand: config, args: ['!*'] } } }
    - <<: *setting
      when:
        system: { op: exec, program: git, subcommand: config, args: [['-e', '{,--}{edit,rename-section}']] }
    - { <<: *setting, when: { system: { op: exec, program: git, subcommand: maintenance, args: [start] } } }
  tests:
    - { given: { op: exec, program: git, args: [config, core.fsmonitor, ./x] }, expect: Ask, rule: git-runs-later }
    - { given: { op: exec, program: git, args: [config, --global, Core.SSHCommand, x] }, expect: Ask }
    - { given: { op: exec, program: git, args: [config, --local, --add, include.path, x] }, expect: Ask }
    - { given: { op: exec, program: git, args: [config, -f, .git/config, core.pager, x] }, expect: Ask }
    - { given: { op: exec, program: git, args: [config, set, filter.a.clean, x] }, expect: Ask }
    - { given: { op: exec, program: git, args: [-C, app, config, core.hooksPath, /tmp/h] }, expect: Ask }
    - { given: { op: exec, program: git, args: [config, alias.st, '!sh x'] }, expect: Ask }
    - { given: { op: exec, program: git, args: [config, alias.st, status] }, expect: Allow }
    - { given: { op: exec, program: git, args: [config, core.hooksPath] }, expect: Allow }
    - { given: { op: exec, program: git, args: [config, --global, core.editor] }, expect: Allow }
    - { given: { op: exec, program: git, args: [config, --global, --get, core.editor] }, expect: Allow }
    - { given: { op: exec, program: git, args: [config, core.hooksPath, .husky/_] }, expect: Allow }
    - { given: { op: exec, program: git, args: [config, core.fsmonitor, 'false'] }, expect: Allow }
    - { given: { op: exec, program: git, args: [config, user.name, Ann] }, expect: Allow }
    - { given: { op: exec, program: git, args: [-c, core.pager=cat, log] }, expect: Allow }
    - {
        given: { op: write, path: '${workspace}/.git/config', by: /usr/bin/bash },
        expect: Ask,
        rule: git-settings-file,
      }
    - { given: { op: write, path: '${workspace}/.git/config', by: /usr/bin/git }, expect: Allow }
    - { given: { op: write, path: ~/.gitconfig, process: agent }, expect: Ask }
