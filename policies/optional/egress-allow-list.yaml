# Copy this file and add the hosts that your project needs. A name covers its subdomains.
# Its Allow rules end the evaluation, so give it a name that sorts after your other network rules.
apiVersion: security.boanlab.com/v1
kind: AgentKnoxPolicy
metadata: { name: egress-allow-list }
spec:
  selector: ['*']
  rules:
    - name: listed-hosts
      when:
        system:
          op: [connect, resolve]
          fqdn:
            - localhost
            # Models, and signing in to them.
            - anthropic.com
            - claude.ai
            - claude.com
            - openai.com
            - ${agents.hosts}
            - ${aws.hosts}
            - ${google.hosts}
            # Source and packages.
            - github.com
            - githubusercontent.com
            - npmjs.org
            - pypi.org
            - pythonhosted.org
            - crates.io
            - golang.org
      effect: Allow
      reason: The host is on the allow-list.

    - name: unlisted-names
      when:
        system: { op: resolve }
      effect: Block
      reason: &unlisted This host is not on the allow-list. Ask the user to add it.

    - name: loopback
      when:
        system: { op: connect, cidr: [127.0.0.0/8, '::1/128'] }
      effect: Allow
      reason: Servers on this machine stay within reach.

    # With no cidr or port, this spares the host's name servers, whose queries are judged by name above.
    - name: unlisted-addresses
      when:
        system: { op: connect, except: [/**, '@**'] } # All but unix sockets.
      effect: Block
      reason: *unlisted
  tests:
    - { given: { op: resolve, fqdn: api.github.com }, expect: Allow }
    - { given: { op: connect, address: 192.0.2.1, port: 443, fqdn: api.github.com }, expect: Allow }
    - { given: { op: resolve, fqdn: notgithub.com }, expect: Block, rule: unlisted-names }
    - { given: { op: connect, address: 192.0.2.1, port: 443 }, expect: Block, rule: unlisted-addresses }
    - { given: { op: connect, address: '2001:db8::1', port: 443 }, expect: Block }
    - { given: { op: connect, address: 127.0.0.1, port: 3000 }, expect: Allow, rule: loopback }
    - { given: { op: connect, address: 192.0.2.53, port: 53 }, expect: Block }
    - { given: { op: connect, path: /tmp/app.sock }, expect: Allow }
    - { given: { op: connect, path: '@app' }, expect: Allow }
