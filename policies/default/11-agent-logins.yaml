# The lists come from the agents' files: ${agents.logins} is every agent's, and ${agent.logins} the session's own.
apiVersion: security.boanlab.com/v1
kind: AgentKnoxPolicy
metadata: { name: agent-logins }
spec:
  selector: ['*']
  rules:
    - name: agent-logins
      when:
        system: { op: read, process: child, path: '${agents.logins}' }
      effect: Block
      reason: Only the agent itself reads its login.

    - name: other-agents-logins
      when:
        system: { op: read, path: '${agents.logins}', except: '${agent.logins}' }
      effect: Block
      reason: This is the login of another agent.
  tests:
    - { given: { op: read, path: ~/.claude/.credentials.json }, expect: Block, rule: agent-logins }
    - {
        agent: claude-code,
        given: &login { op: read, path: ~/.claude/.credentials.json, process: agent },
        expect: Allow,
      }
    - { agent: codex, given: *login, expect: Block, rule: other-agents-logins }
    - { agent: unknown, given: *login, expect: Block, rule: other-agents-logins }
    - { agent: gemini, given: { op: read, path: ~/.gemini/.env, process: agent }, expect: Allow }
