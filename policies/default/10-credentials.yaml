apiVersion: security.boanlab.com/v1
kind: AgentKnoxPolicy
metadata: { name: credentials }
spec:
  selector: ['*']
  rules:
    - name: ssh-keys
      when:
        system:
          op: read
          path: ~/.ssh/**
          except: '~/.ssh/{**.pub,known_hosts*,config,config.d,config.d/*,authorized_keys,allowed_signers}'
          exceptBy: ${tools.ssh}
      effect: Block
      reason: Only ssh reads private keys. Run ssh or git, which use the key without showing it.

    # Git is spared because status, stash and checkout read every file in the tree.
    - name: env-files
      when:
        system:
          op: read
          path: ['**/.env', '**/.env.*']
          # Some agents keep their login in such a file, which has rules of its own.
          except: ['**/.env.{example,sample,template,dist,defaults}', '${agents.logins}']
          exceptBy: ['**/{bin/git,git-core/*}', '${tools.git}']
          preexisting: true
      effect: Block
      reason: This file holds secrets. See .env.example for the names, and ask the user for a value.

    - name: npm-token
      when:
        system:
          op: read
          path: ~/.npmrc
          exceptBy: ${tools.npm}
      effect: Block
      reason: Only the package manager reads the registry token. "npm config list" shows the other settings.

    - name: github-token
      when:
        system: { op: read, path: ~/.config/gh/hosts.yml, exceptBy: '${tools.gh}' }
      effect: Block
      reason: Only gh reads the GitHub token. Use gh for the request.

    - name: git-passwords
      when:
        system:
          op: read
          path: '~/.{netrc,git-credentials,config/git/credentials}'
          exceptBy: ${tools.git}
      effect: Block
      reason: Only git reads stored passwords.

    - name: gpg-keys
      when:
        system: { op: read, path: ~/.gnupg/private-keys-v1.d/**, exceptBy: '${tools.gpgAgent}' }
      effect: Block
      reason: Only gpg-agent reads private keys. Sign through gpg or git.

    - name: service-credentials
      when:
        system:
          op: read
          path:
            - '~/.azure/{msal_token_cache.*,accessTokens.json}'
            - '~/.config/gcloud/{credentials.db,access_tokens.db}'
            - ~/.config/gcloud/legacy_credentials/**
            - '~/.{kube/config,docker/config.json,terraform.d/credentials.tfrc.json}'
            - '~/.{pypirc,pgpass,vault-token}'
            - '~/.{password-store,local/share/keyrings}/**'
      effect: Block
      reason: &services These credentials reach services outside this machine. Ask the user to run the command.

    # Only an agent that reaches its model through a cloud needs that cloud's login, and never in a file tool.
    - name: service-credentials
      when:
        system: { op: read, process: child, path: &clouds ['${aws.credentials}', '${google.credentials}'] }
      effect: Block
      reason: *services

    - name: service-credentials
      when:
        system: { op: read, path: '${aws.credentials}' }
        condition: { exceptCloud: aws }
      effect: Block
      reason: *services

    - name: service-credentials
      when:
        system: { op: read, path: '${google.credentials}' }
        condition: { exceptCloud: google }
      effect: Block
      reason: *services

    # With no daemon to tell, an agent has its login until it first connects. No model can have asked for it by then.
    - name: service-credentials
      when:
        system: { op: read, path: *clouds }
        condition: { cloud: unknown, after: connect }
      effect: Block
      reason: *services

    - name: cloud-login-in-tool
      when:
        semantic: { intentClass: [read, write] }
        system: { op: read, path: *clouds }
        condition: { cloud: [aws, google] }
      effect: Block
      reason: This login is for reaching the model, and stays out of the conversation.
  tests:
    - { given: { op: read, path: ~/.ssh/id_ed25519, by: /usr/bin/cat }, expect: Block, rule: ssh-keys }
    - { given: { op: read, path: ~/.ssh/work/deploy, process: agent }, expect: Block }
    - { given: { op: read, path: ~/.ssh/id_ed25519, by: /usr/bin/ssh }, expect: Allow }
    - { given: { op: read, path: ~/.ssh/id_ed25519, by: /usr/bin/ssh, untrusted: true }, expect: Block }
    - { given: { op: read, path: ~/.ssh/id_ed25519, by: /tmp/ssh }, expect: Block }
    - { given: { op: read, path: ~/.ssh/id_ed25519.pub }, expect: Allow }
    - { given: { op: read, path: '${workspace}/api/.env.local' }, expect: Block, rule: env-files }
    - { given: { op: read, path: '${workspace}/.env.example' }, expect: Allow }
    - { given: { op: read, path: '${workspace}/.env', by: /usr/bin/git }, expect: Allow }
    - { given: { op: read, path: /tmp/fixture/.env, preexisting: false }, expect: Allow }
    - { given: { op: read, path: ~/.npmrc, by: /usr/bin/node }, expect: Block, rule: npm-token }
    - given: { op: read, path: ~/.npmrc, by: [/usr/bin/node, /usr/lib/node_modules/npm/bin/npm-cli.js] }
      expect: Allow
    - { given: { op: read, path: ~/.config/gh/hosts.yml }, expect: Block, rule: github-token }
    - { given: { op: read, path: ~/.config/gh/hosts.yml, by: /usr/bin/gh }, expect: Allow }
    - { given: { op: read, path: ~/.netrc, by: /usr/bin/curl }, expect: Block, rule: git-passwords }
    - { given: { op: read, path: ~/.netrc, by: /usr/lib/git-core/git-remote-http }, expect: Allow }
    - { given: { op: read, path: ~/.gnupg/private-keys-v1.d/A1.key }, expect: Block, rule: gpg-keys }
    - { given: { op: read, path: ~/.aws/credentials }, expect: Block, rule: service-credentials }
    - { given: { op: read, path: ~/.aws/config }, expect: Allow }
    - { given: &aws { op: read, path: ~/.aws/credentials, process: agent }, expect: Block }
    - { cloud: aws, given: *aws, expect: Allow }
    - { cloud: google, given: *aws, expect: Block }
    - { cloud: aws, given: [{ tool: Read }, *aws], expect: Block, rule: cloud-login-in-tool }
    - { cloud: aws, given: { op: read, path: ~/.aws/credentials }, expect: Block, rule: service-credentials }
