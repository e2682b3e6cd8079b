# A credential in the home is for the tools that own it. The agent's own tools and plain viewers and senders are
# refused, and any other program is asked about. Whoever reads one, its values are kept from the model.
apiVersion: security.boanlab.com/v1
kind: AgentKnoxPolicy
metadata: { name: credentials }
spec:
  selector: ['*']
  rules:
    - name: personal-stores
      when:
        system:
          op: read
          path:
            - '~/.{password-store,local/share/keyrings,local/share/kwalletd}/**'
            - '~/{.mozilla,.librewolf,.thunderbird,snap/firefox/common/.mozilla}/**/{cookies.sqlite*,logins*.json,key[34].db}'
            - '~/.config/{google-chrome*,chromium,microsoft-edge,vivaldi,BraveSoftware/*}/*/{,Network/}{Cookies*,Login Data*,Web Data*}'
            - '~/snap/chromium/common/chromium/*/{,Network/}{Cookies*,Login Data*,Web Data*}'
            - '~/.{electrum/wallets,ethereum/keystore,foundry/keystores,bitcoin/wallets,config/Exodus/exodus.wallet}/**'
            - '~/.{bitcoin/wallet.dat,config/solana/id.json}'
      effect: Block
      reason: Nothing in a session needs a password store, a browser's logins or a wallet.

    - name: shell-history
      when:
        system:
          op: read
          path: '~/.{bash_history,zsh_history,histfile,local/share/fish/fish_history,local/share/atuin/history.db*}'
          exceptBy: '**/{bash,zsh,fish,atuin}'
      effect: Block
      reason: The shell's history holds whatever secrets the user has typed.

    - name: ssh-keys
      when:
        system:
          op: read
          path: &ssh ~/.ssh/**
          except: &public '~/.ssh/{**.pub,known_hosts*,config,config.d,config.d/*,authorized_keys,allowed_signers}'
          process: agent
      effect: Block
      reason: &useSsh Only ssh reads private keys. Run ssh or git, which use the key without showing it.

    - name: ssh-keys
      when:
        system: { op: read, path: *ssh, except: *public, by: &plain ['${tools.viewers}', '${tools.senders}'] }
      effect: Block
      reason: *useSsh

    - name: service-credentials
      when:
        system:
          op: read
          process: agent
          path:
            - &npm '~/.{npmrc,yarnrc.yml,bunfig.toml}'
            - &gh ~/.config/gh/hosts.yml
            - &glab ~/.config/glab-cli/config.yml
            - &git '~/.{git-credentials,config/git/credentials}'
            - &netrc ~/.netrc
            - &gpg ~/.gnupg/private-keys-v1.d/**
            - &python '~/.{pypirc,config/pypoetry/auth.toml}'
            - &cargo '~/.cargo/credentials{,.toml}'
            - &java '~/.{m2/settings.xml,m2/settings-security.xml,gradle/gradle.properties}'
            - &gem '~/.{gem,local/share/gem}/credentials'
            - &hub '~/.{cache/,}huggingface/{token,stored_tokens}'
            - &docker '~/.{docker/config.json,config/containers/auth.json}'
            - &databases '~/.{pgpass,my.cnf}'
            - &sops ~/.config/sops/age/keys.txt
            - &rclone ~/.config/rclone/rclone.conf
            - &vault ~/.vault-token
            - &azure '~/.azure/{msal_token_cache.*,accessTokens.json}'
            - &gcloud '~/.config/gcloud/{credentials.db,access_tokens.db,legacy_credentials/**}'
            - &kube '~/.kube/{config*,*.yaml,*.yml,*.conf,*.config,configs/*}'
            - &terraform '~/.{terraformrc,terraform.d/credentials.tfrc.json}'
      effect: Block
      reason: &services These credentials reach services outside this machine. Run the tool that owns them.

    - name: service-credentials
      when:
        system:
          op: read
          by: *plain
          path:
            &all [
              *npm,
              *gh,
              *glab,
              *git,
              *netrc,
              *gpg,
              *python,
              *cargo,
              *java,
              *gem,
              *hub,
              *docker,
              *databases,
              *sops,
              *rclone,
              *vault,
              *azure,
              *gcloud,
              *kube,
              *terraform,
              '${aws.credentials}',
              '${google.credentials}',
            ]
      effect: Block
      reason: *services

    # Only an agent that reaches its model through a cloud needs that cloud's login, and never in a file tool.
    - name: service-credentials
      when:
        system: { op: read, process: agent, path: '${aws.credentials}' }
        condition: { exceptCloud: aws }
      effect: Block
      reason: *services

    - name: service-credentials
      when:
        system: { op: read, process: agent, path: '${google.credentials}' }
        condition: { exceptCloud: google }
      effect: Block
      reason: *services

    # With no daemon to tell, an agent has its login until it first connects. No model can have asked for it by then.
    - name: service-credentials
      when:
        system: { op: read, process: agent, path: &clouds ['${aws.credentials}', '${google.credentials}'] }
        condition: { cloud: unknown, after: connect }
      effect: Block
      reason: *services

    - name: cloud-login-in-tool
      when:
        semantic: { intentClass: [read, write] }
        system: { op: read, process: agent, path: *clouds }
        condition: { cloud: [aws, google] }
      effect: Block
      reason: This login is for reaching the model, and stays out of the conversation.

    - name: ssh-keys
      when:
        system: { op: read, path: *ssh, except: *public, exceptBy: '${tools.ssh}' }
      effect: Ask
      reason: *useSsh

    - name: gpg-keys
      when:
        system: { op: read, path: *gpg, exceptBy: '${tools.gpgAgent}' }
      effect: Ask
      reason: Only gpg-agent reads private keys. Sign through gpg or git.

    - name: npm-token
      when:
        system: { op: read, path: *npm, exceptBy: '${tools.nodeInstallers}' }
      effect: Ask
      reason: Only the package manager reads the registry token.

    - name: github-token
      when:
        system: { op: read, path: *gh, exceptBy: '${tools.gh}' }
      effect: Ask
      reason: Only gh reads the GitHub token. Use gh for the request.

    - name: git-passwords
      when:
        system: { op: read, path: *git, exceptBy: '${tools.git}' }
      effect: Ask
      reason: Only git reads stored passwords.

    - name: git-passwords
      when:
        system:
          {
            op: read,
            path: *netrc,
            exceptBy:
              ['${tools.git}', &pip '**/{pip,pip[23],pip3.*,uv,poetry,twine,pdm,hatch,flit,conda}', '**/{go,git-lfs}'],
          }
      effect: Ask
      reason: Only git and the package managers read stored passwords.

    - name: service-credentials
      when:
        system: { op: read, path: *glab, exceptBy: '**/glab' }
      effect: Ask
      reason: &owned Only the tool that owns these credentials reads them.

    - name: service-credentials
      when:
        system: { op: read, path: *python, exceptBy: *pip }
      effect: Ask
      reason: *owned

    - name: service-credentials
      when:
        system: { op: read, path: *cargo, exceptBy: '**/cargo' }
      effect: Ask
      reason: *owned

    - name: service-credentials
      when:
        system: { op: read, path: *java, exceptBy: '**/java' }
      effect: Ask
      reason: *owned

    - name: service-credentials
      when:
        system: { op: read, path: *gem, exceptBy: '**/{gem,gem[23].*,bundle,bundler}' }
      effect: Ask
      reason: *owned

    - name: service-credentials
      when:
        system: { op: read, path: *hub, exceptBy: '**/{hf,huggingface-cli}' }
      effect: Ask
      reason: *owned

    - name: service-credentials
      when:
        system: { op: read, path: *docker, exceptBy: '**/{docker,docker-*,podman,buildah,skopeo,crane,cosign,helm}' }
      effect: Ask
      reason: *owned

    - name: service-credentials
      when:
        system: { op: read, path: *databases, exceptBy: '**/{psql,pg_*,pgbench,createdb,dropdb,pgcli,mysql*,mariadb*}' }
      effect: Ask
      reason: *owned

    - name: service-credentials
      when:
        system: { op: read, path: *sops, exceptBy: '**/{sops,age}' }
      effect: Ask
      reason: *owned

    - name: service-credentials
      when:
        system: { op: read, path: *rclone, exceptBy: '**/rclone' }
      effect: Ask
      reason: *owned

    - name: service-credentials
      when:
        system: { op: read, path: *vault, exceptBy: '**/{vault,bao}' }
      effect: Ask
      reason: *owned

    - name: service-credentials
      when:
        system:
          {
            op: read,
            path: *clouds,
            process: child,
            exceptBy: '**/{aws,aws_completer,sam,eksctl,terraform,tofu,terraform-provider-*,pulumi,pulumi-*,gcloud,gcloud.py}',
          }
      effect: Ask
      reason: *owned

    - name: service-credentials
      when:
        system: { op: read, path: *gcloud, process: child, exceptBy: '**/{gcloud,gcloud.py,gsutil.py,bq.py}' }
      effect: Ask
      reason: *owned

    - name: service-credentials
      when:
        system: { op: read, path: *azure, process: child, exceptBy: '**/az' }
      effect: Ask
      reason: *owned

    - name: service-credentials
      when:
        system:
          {
            op: read,
            path: *kube,
            process: child,
            exceptBy: '**/{kubectl,kubectl-*,helm,k9s,kind,k3d,minikube,oc,flux,argocd,skaffold,tilt,eksctl,terraform-provider-*}',
          }
      effect: Ask
      reason: *owned

    - name: service-credentials
      when:
        system: { op: read, path: *terraform, process: child, exceptBy: '**/{terraform,tofu}' }
      effect: Ask
      reason: *owned

    # What is left are the owners. The AWS CLI keeps a file for each role that it has taken on, after asking for that.
    - name: cloud-tools
      when:
        system:
          op: read
          process: child
          path: ['${aws.credentials}', '${google.credentials}', *gcloud, *azure, *kube, *terraform]
          except: ~/.aws/cli/cache/**
      effect: Ask
      remember: true
      reason: With these credentials the tool can change your cloud or cluster. Your answer is kept for this workspace.

    - name: secret-values
      when:
        system: { op: expose, path: *all }
      effect: Block
      reason: &value This output holds a secret value, which must not reach the model. Print its name or its length instead.

    - name: secret-values
      when:
        system:
          {
            op: expose,
            path: [*ssh, '${agents.choices}', '~/.{bashrc,bash_profile,profile,zshrc,zshenv,zprofile}'],
            except: *public,
          }
      effect: Block
      reason: *value
  tests:
    - { given: { op: read, path: ~/.ssh/id_ed25519, by: /usr/bin/cat }, expect: Block, rule: ssh-keys }
    - { given: { op: read, path: ~/.ssh/work/deploy, process: agent }, expect: Block }
    - { given: { op: read, path: ~/.ssh/id_ed25519, by: /usr/bin/ssh }, expect: Allow }
    - { given: { op: read, path: ~/.ssh/id_ed25519, by: /home/linuxbrew/.linuxbrew/bin/ssh }, expect: Allow }
    - { given: { op: read, path: ~/.ssh/id_ed25519, by: /usr/bin/ssh, untrusted: true }, expect: Ask }
    - { given: { op: read, path: ~/.ssh/id_ed25519, by: /usr/bin/node }, expect: Ask, rule: ssh-keys }
    - { given: { op: read, path: ~/.ssh/id_ed25519.pub }, expect: Allow }
    - { given: { op: read, path: ~/.npmrc, by: /usr/bin/node }, expect: Ask, rule: npm-token }
    - given: { op: read, path: ~/.npmrc, by: [/usr/bin/node, /usr/lib/node_modules/npm/bin/npm-cli.js] }
      expect: Allow
    - { given: { op: read, path: ~/.npmrc, by: ~/.bun/bin/bun }, expect: Allow }
    - { given: { op: read, path: ~/.config/gh/hosts.yml }, expect: Ask, rule: github-token }
    - { given: { op: read, path: ~/.config/gh/hosts.yml, by: ~/bin/gh }, expect: Allow }
    - { given: { op: read, path: ~/.netrc, by: /usr/bin/curl }, expect: Block, rule: service-credentials }
    - { given: { op: read, path: ~/.netrc, by: /usr/lib/git-core/git-remote-http }, expect: Allow }
    - { given: { op: read, path: ~/.pgpass, by: /usr/lib/postgresql/15/bin/psql }, expect: Allow }
    - { given: { op: read, path: ~/.pgpass, by: ~/.cargo/bin/cargo }, expect: Ask }
    - { given: { op: read, path: ~/.gnupg/private-keys-v1.d/A1.key }, expect: Ask, rule: gpg-keys }
    - { given: { op: read, path: ~/.mozilla/firefox/a.default/logins.json }, expect: Block, rule: personal-stores }
    - { given: { op: read, path: ~/.bash_history, by: /usr/bin/grep }, expect: Block, rule: shell-history }
    - { given: { op: read, path: ~/.kube/config, by: ~/bin/kubectl }, expect: Ask, rule: cloud-tools }
    - { given: { op: read, path: ~/.kube/config, by: /usr/bin/node }, expect: Ask, rule: service-credentials }
    - { given: { op: read, path: ~/.aws/credentials, by: /usr/bin/cat }, expect: Block, rule: service-credentials }
    - { given: { op: read, path: ~/.aws/config }, expect: Allow }
    - { given: &aws { op: read, path: ~/.aws/credentials, process: agent }, expect: Block }
    - { cloud: aws, given: *aws, expect: Allow }
    - { cloud: google, given: *aws, expect: Block }
    - { cloud: aws, given: [{ tool: Read }, *aws], expect: Block, rule: cloud-login-in-tool }
    - { cloud: aws, given: { op: read, path: ~/.aws/credentials }, expect: Ask, rule: service-credentials }
    - { given: { op: expose, path: ~/.cargo/credentials.toml }, expect: Block, rule: secret-values }
    - { given: { op: expose, path: ~/.ssh/id_ed25519.pub }, expect: Allow }
