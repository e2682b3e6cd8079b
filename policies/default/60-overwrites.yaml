# Undo covers the workspace. Outside it, to overwrite a file loses as much as to delete it.
apiVersion: security.boanlab.com/v1
kind: AgentKnoxPolicy
metadata: { name: overwrites }
spec:
  selector: ['*']
  last: true
  rules:
    # Git takes a lock before it changes anything, so a refusal leaves the repository whole.
    - name: other-repository
      when:
        system:
          op: write
          path: '**/.git/*.lock'
          preexisting: true
          except:
            - ${workspace}/**
            - ${places.caches}
            - ${places.toolchains}
            - ${places.generated}
            - ${places.temporary}
            - ${agents.state}
      effect: Ask
      addsWorkspace: true
      reason: This repository is outside the workspace. If the user approves, it becomes a workspace too, with undo.

    - &overwrite
      name: overwrite-in-home
      when:
        system:
          op: &changes [write, chmod, chown]
          path: ['~', ~/**]
          preexisting: true
          except:
            - ${workspace}
            - ${workspace}/**
            - '~/{.*,.*/**,snap/**}'
            - ${places.caches}
            - ${places.toolchains}
            - ${places.generated}
            - ${agents.launchers}
            # A local clone links to these.
            - &objects '**/*.git/objects/**'
            # A push to a bare repository, which the rules on pushes have judged.
            - &bare '**/?*.git/{refs/**,logs/**,packed-refs}'
      effect: Ask
      reason: This file is outside the workspace and was there before the session. Have the user approve the change, and try again.

    - <<: *overwrite
      when:
        system:
          op: *changes
          path: '~/.{ssh,gnupg/private-keys-v1.d}/**'
          preexisting: true
          except: ['${workspace}/**', '${places.caches}']

    # Tools rewrite their own files in the home's hidden folders all the time. These programs have none there.
    - <<: *overwrite
      when:
        system:
          op: *changes
          path: ~/**
          preexisting: true
          by: '**/{sh,dash,bash,zsh,busybox,coreutils,{,gnu}{cp,mv,ln,dd,tee,install,truncate,shred,chmod,chown},sed,rsync,tar,unzip,patch,curl,openssl}'
          except: &notSettings
            - ${workspace}
            - ${workspace}/**
            - *objects
            - ${places.caches}
            - ${places.toolchains}
            - ${places.generated}
            - ${agents.state}
            - ${agents.stateFolders}
            - ${agents.launchers}
            - ~/.config/git/ignore
            # An agent on a cloud renews its login here.
            - '~/.aws/{sso,cli}/cache/**'

    # A script may be a tool with state of its own, so it is asked only about the settings that people write by hand.
    - <<: *overwrite
      when:
        system:
          op: write
          path:
            - '~/.*'
            - '~/.*/**/{config,credentials,settings.json,keybindings.json}'
            - '~/.*/**/*.{conf,cfg,ini,toml,yml,yaml,kdl,lua,vim,el,fish,zsh,sh}'
          preexisting: true
          by: ['**/{python*,node,nodejs,bun,deno,perl*,ruby*,php*,{,g,m}awk}', '${workspace}/**']
          exceptBy: '${tools.npm}'
          except:
            - ${workspace}/**
            - ${places.caches}
            - ${places.toolchains}
            - ${places.generated}
            - ${agents.state}
            - ${agents.stateFolders}
            - '~/.{yarnrc,babel*.json,v8flags.*.json}'
            - '~/.{azure,wrangler,pip,config/{.wrangler,gcloud,pip,pypoetry,pdm},local/share}/**'

    - <<: *overwrite
      when:
        system: { op: *changes, path: ~/**, preexisting: true, process: agent, except: *notSettings }

    - <<: *overwrite
      name: overwrite-elsewhere
      when:
        system:
          op: *changes
          path: /**
          preexisting: true
          except:
            - ${workspace}
            - ${workspace}/**
            - *objects
            - *bare
            - '~'
            - ~/**
            - '/{dev,proc,sys,run,var/log}/**'
            - ${places.temporary}
            - ${places.generated}
            - ${agents.launchers}
  tests:
    - { given: { op: write, path: ~/lib/.git/index.lock }, expect: Ask, rule: other-repository }
    - { given: { op: write, path: ~/clone/.git/index.lock, preexisting: false }, expect: Allow }
    - { given: { op: write, path: ~/docs/thesis.tex }, expect: Ask, rule: overwrite-in-home }
    - { given: { op: chmod, path: ~/docs }, expect: Ask }
    - { given: { op: write, path: ~/.ssh/id_ed25519, by: /usr/bin/ssh-keygen }, expect: Ask }
    - { given: { op: write, path: ~/.config/nvim/init.lua, by: /usr/bin/bash }, expect: Ask }
    - { given: { op: write, path: ~/.vimrc, process: agent }, expect: Ask }
    - { given: { op: write, path: ~/.vimrc, by: /usr/bin/python3.11 }, expect: Ask }
    - { given: { op: write, path: ~/.config/nvim/lua/keys.lua, by: /usr/bin/node }, expect: Ask }
    - { given: { op: write, path: ~/.config/app/config.toml, by: '${workspace}/target/debug/app' }, expect: Ask }
    - { given: { op: write, path: ~/.config/nextjs-nodejs/config.json, by: /usr/bin/node }, expect: Allow }
    - { given: { op: write, path: ~/.python_history, by: /usr/bin/python3.11 }, expect: Allow }
    - { given: { op: write, path: /srv/data/a.db }, expect: Ask, rule: overwrite-elsewhere }
    - { given: { op: write, path: ~/note, preexisting: false }, expect: Allow }
    - { given: { op: write, path: '${workspace}/src/main.c', by: /usr/bin/bash }, expect: Allow }
    - { given: { op: write, path: ~/.config/gh/config.yml, by: /usr/bin/gh }, expect: Allow }
    - { given: { op: write, path: ~/.nvm/alias/default, by: /usr/bin/bash }, expect: Allow }
    - { given: { op: write, path: ~/envs/a/lib/python3.11/site-packages/p/x.py }, expect: Allow }
    - { given: { op: write, path: /dev/null }, expect: Allow }
