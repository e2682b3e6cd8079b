# For sessions that review or edit. It also stops a build from running what it built, and tests that the agent changed.
apiVersion: security.boanlab.com/v1
kind: AgentKnoxPolicy
metadata: { name: no-agent-written-code }
spec:
  selector: ['*']
  rules:
    - name: written-programs
      when:
        semantic: { provenance: agent-written }
        system: { op: exec }
      effect: Block
      reason: &written An agent wrote this code. Ask the user to review and run it.

    # An interpreter runs a script by reading it. Some agents source a snapshot before each command.
    - name: written-scripts
      when:
        semantic: { provenance: agent-code }
        system:
          op: read
          by: '**/{sh,bash,dash,zsh,node,node{,-}[0-9][0-9],nodejs,bun,deno,python,python[23]*,ruby*,perl*,php*,lua*,R,pwsh}'
          except: ${agents.shellSnapshots}
      effect: Block
      reason: *written
  tests:
    - given: [{ op: write, path: /tmp/tool }, { op: exec, path: /tmp/tool }]
      expect: Block
      rule: written-programs
    - given: [{ op: write, path: /tmp/a.txt }, { op: rename, path: /tmp/a.txt, to: /tmp/b }, { op: exec, path: /tmp/b }]
      expect: Block
    - given: [{ op: write, path: /tmp/x.py }, { op: read, path: /tmp/x.py, by: /usr/bin/python3.11 }]
      expect: Block
      rule: written-scripts
    - { given: [{ op: write, path: /tmp/x.py }, { op: read, path: /tmp/x.py, by: /usr/bin/git }], expect: Allow }
    - { given: [{ op: write, path: /tmp/x.csv }, { op: read, path: /tmp/x.csv, by: /usr/bin/node }], expect: Allow }
    - { given: { op: exec, program: make }, expect: Allow }
