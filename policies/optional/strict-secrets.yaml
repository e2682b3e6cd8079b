# Refuses a secret file to every program but the system's own tool for it. A program that may read a value can send it
# on purpose, and under this pack none may. Anything that loads .env then fails, or goes on without its values.
# In the daemon's folder, give this file a name that sorts before the default pack's, such as 05-strict-secrets.yaml.
apiVersion: security.boanlab.com/v1
kind: AgentKnoxPolicy
metadata: { name: strict-secrets }
spec:
  selector: ['*']
  rules:
    # Git is spared because status, stash and checkout read every file in the tree.
    - name: strict-project-secrets
      when:
        system:
          op: read
          path: ${secrets.files}
          except: ['${secrets.examples}', '${agents.logins}']
          exceptBy: &git '/usr/{,local/}{bin/git,lib/git{,-core}/*,libexec/git{,-core}/*}'
          content: [secret, unknown]
          preexisting: true
      effect: Block
      reason: &reason This file holds secrets. Ask the user to run what needs them.

    - name: strict-project-secrets
      when:
        system: { op: read, dir: '${workspace}', content: secret, process: child, exceptBy: *git }
      effect: Block
      reason: *reason

    - name: strict-credentials
      when:
        system:
          op: read
          path: ~/.ssh/**
          except: '~/.ssh/{**.pub,known_hosts*,config,config.d,config.d/*,authorized_keys,allowed_signers}'
          exceptBy: '/usr/{,local/}bin/ssh{,-add,-keygen}'
      effect: Block
      reason: *reason

    - name: strict-credentials
      when:
        system:
          op: read
          path: ['~/.*', '~/.*/**']
          content: secret
          process: child
          exceptBy: [*git, '/usr/{,local/}bin/{gh,ssh,ssh-add,ssh-keygen}', '/usr/**/npm/bin/*']
      effect: Block
      reason: *reason
  tests:
    - { given: { op: read, path: '${workspace}/.env', by: /usr/bin/node }, expect: Block }
    - { given: { op: read, path: '${workspace}/.env', by: /usr/bin/git }, expect: Allow }
    - { given: { op: read, path: '${workspace}/server.pem', by: /usr/bin/node, content: secret }, expect: Block }
    - { given: { op: read, path: ~/.ssh/id_ed25519, by: ~/bin/ssh }, expect: Block }
    - { given: { op: read, path: ~/.pgpass, by: /usr/bin/psql, content: secret }, expect: Block }
