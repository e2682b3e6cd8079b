# A project's programs may read its secrets. What only shows or sends a file may not, and no value reaches the model.
apiVersion: security.boanlab.com/v1
kind: AgentKnoxPolicy
metadata: { name: project-secrets }
spec:
  selector: ['*']
  rules:
    - name: env-files
      when:
        system:
          op: read
          path: ${secrets.files}
          # Some agents keep their login in such a file, which has rules of its own.
          except: &spared ['${secrets.examples}', '${agents.logins}']
          content: [secret, unknown]
          preexisting: true
          process: agent
          # `agentknox run` takes any command for the agent, and these are plainly none.
          exceptBy: &commands
            - '**/{sh,bash,dash,zsh,make,bun,bun.exe,pytest,pytest-3}'
            - &builders '**/{vite/bin/vite.js,vitest/vitest.mjs,next/dist/bin/next}'
      effect: Block
      reason: &reason This file holds secrets, or may. Programs can load it, as with "set -a; . ./.env", but it is not to be shown.

    - name: env-files
      when:
        system:
          op: read
          path: ${secrets.files}
          except: *spared
          content: [secret, unknown]
          preexisting: true
          by: &plain ['${tools.viewers}', '${tools.senders}']
      effect: Block
      reason: *reason

    # Bun can run an agent too.
    - name: env-files
      when:
        system:
          op: read
          path: ${secrets.files}
          except: *spared
          content: secret
          preexisting: true
          process: agent
          by: '**/node_modules/**'
          exceptBy: [*builders, '**/node_modules/{bun,@oven}/**']
      effect: Block
      reason: *reason

    # Under any other name, and as a copy.
    - name: secret-files
      when:
        system:
          op: read
          content: secret
          except: ['${agents.state}', '${agents.projectHooks}', '${aws.credentials}', '${google.credentials}']
          process: agent
          exceptBy: *commands
      effect: Block
      reason: *reason

    - name: secret-files
      when:
        system: { op: read, content: secret, by: *plain }
      effect: Block
      reason: *reason

    - name: secret-values
      when:
        system:
          op: expose
          path: ['${secrets.files}', '${secrets.candidates}', '${secrets.environment}', '${workspace}/.mcp.json']
          except: ['${secrets.examples}', '**/{node_modules,site-packages,dist-packages}/**', '/{usr,etc/ssl/certs}/**']
      effect: Block
      reason: This output holds a secret value, which must not reach the model. Print its name or its length instead.
  tests:
    - {
        given: { op: read, path: '${workspace}/.env', process: agent, by: ~/.bun/bin/bun, content: secret },
        expect: Allow,
      }
    - given:
        {
          op: read,
          path: '${workspace}/.env',
          process: agent,
          by: [~/.bun/bin/bun, /a/node_modules/b/cli.js],
          content: secret,
        }
      expect: Block
    - { given: { op: read, path: ~/.bashrc, process: agent, by: /usr/bin/bash, content: secret }, expect: Allow }
    - { given: { op: read, path: '${workspace}/api/.env.local', by: /usr/bin/cat }, expect: Block, rule: env-files }
    - { given: { op: read, path: '${workspace}/.envrc', process: agent }, expect: Block, rule: env-files }
    - { given: { op: read, path: '${workspace}/prod.env', by: /usr/bin/curl }, expect: Block }
    - {
        given: { op: read, path: '${workspace}/.env', by: /usr/bin/node, untrusted: true, content: secret },
        expect: Allow,
      }
    - { given: { op: read, path: '${workspace}/.env.production', process: agent, content: public }, expect: Allow }
    - { given: { op: read, path: '${workspace}/.env.example', process: agent }, expect: Allow }
    - { given: { op: read, path: /tmp/fixture/.env, preexisting: false, process: agent }, expect: Allow }
    - { given: { op: read, path: /tmp/copy, content: secret, by: /usr/bin/curl }, expect: Block, rule: secret-files }
    - { given: { op: expose, path: '${workspace}/tls/server.pem' }, expect: Block, rule: secret-values }
    - { given: { op: expose, path: '${workspace}/.env.example' }, expect: Allow }
