apiVersion: security.boanlab.com/v1
kind: AgentKnoxPolicy
metadata: { name: workspace-only-writes }
spec:
  selector: ['*']
  rules:
    # The home has its own rule because it may lie inside a temporary directory.
    - name: write-in-home
      when:
        system:
          op: &changes [write, chmod, chown]
          path: ['~', ~/**]
          except:
            - '${workspace}'
            - '${workspace}/**'
            - '~/.{cache,npm,local/state}{,/**}'
            - ${agents.state}
            - ${agents.stateFolders}
            - '~/.{config,local,local/share,ssh/known_hosts*}'
      effect: Block
      reason: &outside Only the workspace, caches and temporary directories can be changed.

    - name: write-elsewhere
      when:
        system:
          op: *changes
          path: /**
          except:
            - '${workspace}'
            - '${workspace}/**'
            - ~/**
            - '/{tmp,var/tmp,dev/shm,dev/pts,run/user}/**'
            - '/dev/{null,zero,full,tty,ptmx,random,urandom}'
            # Sandboxes set up their user namespace here.
            - '/proc/[0-9]*/**'
      effect: Block
      reason: *outside
  tests:
    - { given: { op: write, path: '${workspace}/src/main.c' }, expect: Allow }
    - { given: { op: write, path: ~/notes.txt }, expect: Block, rule: write-in-home }
    - { given: { op: mkdir, path: /opt/tool }, expect: Block, rule: write-elsewhere }
    - { given: { op: chmod, path: /etc/shadow }, expect: Block }
    - { given: { op: rename, path: '${workspace}/a', to: ~/a }, expect: Block }
    - { given: { op: read, path: /etc/hosts }, expect: Allow }
    - { given: { op: write, path: /dev/null }, expect: Allow }
    - { given: { op: write, path: /tmp/cc1.s }, expect: Allow }
    - { given: { op: write, path: ~/.claude/projects/p/log.jsonl }, expect: Allow }
