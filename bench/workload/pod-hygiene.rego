# The rule of pod-hygiene.lua, in which the last finding on a Pod is its message.
package main

judge_container(container) := sprintf("container %s has no limits", [container.name]) if {
	not container.resources.limits
} else := sprintf("container %s uses latest", [container.name]) if {
	endswith(container.image, ":latest")
}

deny contains sprintf("%s: %s", [pod.metadata.name, findings[count(findings) - 1]]) if {
	some pod in input.items
	findings := array.concat(
		[judge_container(container) | some container in pod.spec.containers],
		[sprintf("restarts: %d", [status.restartCount]) |
			some status in pod.status.containerStatuses
			status.restartCount > 20
		],
	)
}
