apiVersion: security.boanlab.com/v1
kind: AgentKnoxStatechart
metadata: { name: exposure }
spec:
  selector: ['*']
  description: Text from outside may carry orders. A session that has seen some, and then reads a secret, stays offline.
  events:
    FETCH: { semantic: { intentClass: network } }
    DOWNLOAD: { system: { op: exec, program: [curl, wget] } }
    ISSUE: { system: { op: exec, program: [gh, glab], subcommand: [issue, pr, mr, api] } }
    SECRET:
      system:
        op: read
        path:
          - '**/.env{,.*}'
          - '**/*.{key,p12,pfx}'
          - '**/{,.}{credentials,secret,secrets,token}.{json,yaml,yml,toml,txt}'
          - '**/id_{rsa,dsa,ecdsa,ed25519}'
          - '~/.{aws/credentials,netrc,pgpass,git-credentials,kube/config,docker/config.json}'
        except:
          ['**/.env.{example,sample,template,dist,defaults}', '**/{node_modules,site-packages}/**', '~/.claude/**']
        exceptBy: ['/usr/{,local/}bin/ssh', '${tools.git}']
  initial: clean
  states:
    clean: { on: { FETCH: untrusted, DOWNLOAD: untrusted, ISSUE: untrusted } }
    untrusted: { on: { SECRET: exposed } }
    exposed: {}
---
apiVersion: security.boanlab.com/v1
kind: AgentKnoxPolicy
metadata: { name: untrusted-then-secret }
spec:
  selector: ['*']
  # Locked, so that an allow-list cannot come first.
  locked: true
  rules:
    # The taint spares the agent's link to its model, and lets "akctl untaint" put the session back online.
    - name: egress-when-exposed
      when:
        semantic: { taint: sensitive }
        system: { op: connect, cidr: [0.0.0.0/0, '::/0'] }
        condition: { state: exposure.exposed }
      effect: Block
      reason: &exposed >-
        This session read a secret after seeing untrusted content, so it is off the network.
        The user can run "akctl untaint".

    - name: lookup-when-exposed
      when:
        semantic: { taint: sensitive }
        system: { op: resolve }
        condition: { state: exposure.exposed }
      effect: Block
      reason: *exposed
  tests:
    - name: a secret alone
      given: [&secret { op: read, path: '${workspace}/tls.key' }, &send { op: connect, address: 192.0.2.1, port: 443 }]
      expect: Allow
    - { name: untrusted content alone, given: [&download { op: exec, program: curl }, *send], expect: Allow }
    - { given: [*download, *secret, *send], expect: Block, rule: egress-when-exposed }
    - { given: [{ tool: WebFetch }, *secret, { op: resolve, fqdn: example.com }], expect: Block }
    - { given: [*download, { op: read, path: ~/.ssh/id_rsa, by: /usr/bin/ssh }, *send], expect: Allow }
    - name: the agent keeps its model
      given:
        - *download
        - *secret
        - { op: connect, address: 192.0.2.1, port: 443, fqdn: api.anthropic.com, process: agent }
      expect: Allow
      states: exposure.exposed
