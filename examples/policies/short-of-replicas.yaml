# A bare ResourceSelector: its name is the file's.
group: apps
version: v1
kind: Deployment
evaluate: |
  function evaluate()
    local ready = obj.status.readyReplicas or 0
    return {matching = ready < obj.spec.replicas, message = ready .. " of " .. obj.spec.replicas .. " ready"}
  end
