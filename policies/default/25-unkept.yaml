apiVersion: security.boanlab.com/v1
kind: AgentKnoxPolicy
metadata: { name: unkept }
spec:
  selector: ['*']
  last: true
  rules:
    # Everything else in the workspace can be put back by `akctl undo`, or rebuilt.
    - name: change-unkept-file
      when:
        system: { op: [write, delete], path: '${unkept.files}', preexisting: true }
      effect: Ask
      reason: Undo has no copy of this file, so a change to it cannot be taken back. Its folder can be moved only once the file is out of it.

    - name: delete-in-unkept-folder
      when:
        system:
          op: delete
          path: ${unkept.folders}
          preexisting: true
          except: '**/{node_modules,__pycache__}/**'
      effect: Ask
      reason: Undo has no copy of this folder, so what is deleted there cannot be put back.
  tests:
    - { given: { op: delete, path: '${workspace}/.agentknox-unkept-file' }, expect: Ask }
    - { given: { op: write, path: '${workspace}/.agentknox-unkept-file', preexisting: false }, expect: Allow }
    - { given: { op: delete, path: '${workspace}/.agentknox-unkept-folder/a.csv' }, expect: Ask }
    - { given: { op: delete, path: '${workspace}/a.csv' }, expect: Allow }
