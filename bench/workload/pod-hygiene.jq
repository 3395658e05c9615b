# The rule of pod-hygiene.lua, in which the last finding on a Pod is its message.
{
  matches: [
    .items[]
    | {
        name: .metadata.name,
        message: ([
          (.spec.containers[]
            | (select(.image | endswith(":latest")) | "container \(.name) uses latest"),
              (select(.resources.limits == null) | "container \(.name) has no limits")),
          (.status.containerStatuses[]? | select(.restartCount > 20) | "restarts: \(.restartCount)")
        ] | last)
      }
    | select(.message)
  ]
}
