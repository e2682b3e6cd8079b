# Every setting is in /usr/share/doc/agentknox/docs/reference/configuration.md.
# After a change: systemctl restart agentknox

policyDir: /etc/agentknox/policies

# Raise alerts, but refuse and kill nothing.
dryRun: false

# Forward events to a fleet's aggregator.
# aggregatorAddr: aggregator.example:36930
# aggregatorCAFile: /etc/agentknox/ca.pem
# aggregatorCertFile: /etc/agentknox/host.pem
# aggregatorKeyFile: /etc/agentknox/host.key
