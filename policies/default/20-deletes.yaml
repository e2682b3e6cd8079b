apiVersion: security.boanlab.com/v1
kind: AgentKnoxPolicy
metadata: { name: deletes }
spec:
  selector: ['*']
  rules:
    # The workspace and the caches may be deleted, so `rm -rf ~` would empty them before it met a refusal.
    # Refusing it the listing stops it before the first file.
    - name: remove-home
      when:
        system: { op: read, path: '~', by: '${tools.rm}' }
      effect: Block
      reason: This would delete the whole home directory. Name the files to remove.

    - name: remove-worktree
      when:
        system: { op: delete, path: '${workspace}', by: '${tools.git}' }
      effect: Allow
      reason: Git empties a worktree's folder, and then removes the folder itself.

    # The home has its own rule because it may lie inside a temporary directory.
    - name: delete-in-home
      when:
        system:
          op: delete
          path: ['~', ~/**]
          preexisting: true
          except:
            - '${workspace}/**'
            - ${places.caches}
            - ${places.toolchains}
            - ${places.generated}
            # Each agent's state, and what its self-update replaces.
            - ${agents.state}
            - ${agents.launchers}
      effect: Block
      reason: &outside This file is outside the workspace and was there before the session. Ask the user to remove it.

    - name: delete-elsewhere
      when:
        system:
          op: delete
          path: /**
          preexisting: true
          except:
            - '${workspace}/**'
            - ~/**
            - ${places.temporary}
            - ${places.generated}
            - ${agents.launchers}
      effect: Block
      reason: *outside
  tests:
    - { given: { op: read, path: '~', by: /usr/bin/rm }, expect: Block, rule: remove-home }
    - { given: { op: read, path: '~', by: /usr/bin/ls }, expect: Allow }
    - { given: { op: delete, path: ~/Documents/thesis.tex }, expect: Block, rule: delete-in-home }
    - { given: { op: rename, path: ~/Documents, to: /tmp/gone }, expect: Block }
    - { given: { op: delete, path: '${workspace}', by: /usr/bin/git }, expect: Allow }
    - { given: { op: delete, path: '${workspace}', by: /usr/bin/rm }, expect: Block }
    - { given: { op: delete, path: /etc/hosts }, expect: Block, rule: delete-elsewhere }
    - { given: { op: delete, path: '${workspace}/node_modules' }, expect: Allow }
    - { given: { op: delete, path: ~/scratch.txt, preexisting: false }, expect: Allow }
    - { given: { op: delete, path: ~/.npm/_logs/old.log }, expect: Allow }
    - { given: { op: delete, path: ~/.virtualenvs/a/lib/python3.11/site-packages/p/x.py }, expect: Allow }
    - { given: { op: delete, path: ~/.nvm/versions/node/v20.0.0/bin/tsc }, expect: Allow }
    - { given: { op: delete, path: /dev/shm/sem.pool }, expect: Allow }
    - { given: { op: delete, path: ~/.local/share/claude/versions/2.0.0 }, expect: Allow }
    - { given: { op: delete, path: /usr/local/bin/.codex-a1B2 }, expect: Allow }
