# Whatever these services start runs outside the session.
apiVersion: security.boanlab.com/v1
kind: AgentKnoxPolicy
metadata: { name: escape-sockets }
spec:
  selector: ['*']
  rules:
    - name: container-engines
      when:
        system:
          op: connect
          path:
            - '**/{docker,docker.raw,podman,containerd,crio,buildkitd}.sock'
            - '**/containerd.sock.ttrpc'
            - '/var/{lib/lxd,lib/incus,snap/lxd/common/lxd}/unix.socket'
      effect: Ask
      reason: A container runs outside this session's rules. Have the user approve it for a time, and try again.

    - name: service-manager
      when:
        system:
          op: connect
          path: ['/run/{,user/*/}systemd/{private,io.systemd.Manager}', /run/dbus/system_bus_socket]
          # It only asks that the machine stay awake. Qwen Code runs it for every request.
          exceptBy: /usr/bin/systemd-inhibit
      effect: Block
      reason: A service runs outside this session's rules. Start the program directly, or ask the user.

    # The desktop keyring is on this bus too, and gh and some agents keep their own logins there.
    - name: session-bus
      when:
        system:
          op: connect
          process: child
          path: &bus [/run/user/*/bus, /tmp/dbus-*, '@/tmp/dbus-*']
          exceptBy: &gh '${tools.gh}'
      effect: Block
      reason: &starts The session bus can start programs outside this session's rules. Ask the user to run the command.

    - name: session-bus
      when:
        system: { op: connect, process: agent, path: *bus, exceptBy: [*gh, '${agent.keyringUsers}'] }
      effect: Block
      reason: *starts

    # A session's own service is not preexisting. Nor, between detected sessions, is that of the same agent.
    - name: agent-services
      when:
        system: { op: connect, path: '${agents.sockets}', preexisting: true }
      effect: Block
      reason: &service This agent service runs outside the session, and so would its work. Use "agentknox run -- AGENT".

    - name: agent-service-ports
      when:
        system: { op: connect, cidr: [127.0.0.0/8, '::1/128'], port: '${agents.ports}' }
      effect: Block
      reason: *service

    # A service also takes work from files. Only a detected agent shares its own service.
    - name: agent-service-inboxes
      when:
        system: { op: write, path: '${agents.inboxes}', except: '${agent.inboxes}' }
      effect: Block
      reason: *service

    - name: own-service-inbox
      when:
        system: { op: write, path: '${agents.inboxes}' }
        condition: { launched: true }
      effect: Block
      reason: *service

    - name: terminal-multiplexers
      when:
        system:
          op: connect
          path: ['**/tmux-{0,[0-9][0-9][0-9]*}/*', '/{run/screen,{run,tmp}/{,u}screens}/**', ~/.screen/**]
          preexisting: true
      effect: Block
      reason: A tmux or screen window runs outside this session's rules. Run the command in the background instead.
  tests:
    - { given: { op: connect, path: /run/dbus/system_bus_socket, by: /usr/bin/systemd-inhibit }, expect: Allow }
    - { given: { op: connect, path: /run/docker.sock }, expect: Ask, rule: container-engines }
    - { given: { op: connect, path: /run/user/1000/podman/podman.sock }, expect: Ask }
    - { given: { op: connect, path: /run/containerd/containerd.sock }, expect: Ask }
    - { given: { op: connect, path: /run/user/1000/systemd/private }, expect: Block, rule: service-manager }
    - { given: { op: connect, path: /run/dbus/system_bus_socket }, expect: Block }
    - { given: { op: connect, path: '@/tmp/dbus-Xy12' }, expect: Block, rule: session-bus }
    - { given: { op: connect, path: /run/user/1000/bus, by: /usr/bin/gh }, expect: Allow }
    - { given: { op: connect, path: /tmp/tmux-1000/default }, expect: Block, rule: terminal-multiplexers }
    - { given: { op: connect, path: /tmp/tmux-1000/mine, preexisting: false }, expect: Allow }
    - { given: { op: connect, path: /run/screen/S-dev/4021.pts-0 }, expect: Block }
    - { given: { op: connect, path: /run/systemd/userdb/io.systemd.DynamicUser }, expect: Allow }
    - { given: { op: connect, path: /tmp/ssh-abc/agent.311 }, expect: Allow }
    - {
        agent: codex,
        given: &keyring { op: connect, path: /run/user/1000/bus, process: agent, by: /a/codex },
        expect: Allow,
      }
    - { agent: codex, given: { op: connect, path: /run/user/1000/bus, by: /a/codex }, expect: Block }
    - { agent: crush, given: *keyring, expect: Block, rule: session-bus }
    - { given: { op: connect, path: /tmp/codex-daemon-1000/5f, process: agent }, expect: Block, rule: agent-services }
    - { given: { op: connect, path: /tmp/codex-daemon-1000/5f, preexisting: false }, expect: Allow }
    - { given: { op: connect, address: 127.0.0.1, port: 25463 }, expect: Block, rule: agent-service-ports }
    - {
        agent: claude-code,
        given: &job { op: write, path: ~/.claude/daemon/dispatch/1.json, process: agent },
        expect: Allow,
      }
    - { agent: claude-code, launched: true, given: *job, expect: Block, rule: own-service-inbox }
    - { agent: codex, given: *job, expect: Block, rule: agent-service-inboxes }
