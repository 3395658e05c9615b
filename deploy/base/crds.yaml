# Generated from src/controller/crds.ts by `npx vitest run test/unit/controller/crds --update`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: selections.moonsieve.dev
spec:
  group: moonsieve.dev
  scope: Cluster
  names:
    kind: Selection
    plural: selections
    categories:
      - moonsieve
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Status
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].reason
        - name: Clusters
          type: integer
          jsonPath: .status.clusters
        - name: Provisioned
          type: integer
          jsonPath: .status.provisioned
        - name: Failed
          type: integer
          jsonPath: .status.failed
        - name: Matched
          type: integer
          jsonPath: .status.matched
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
        - name: Overdue
          type: integer
          jsonPath: .status.overdue
          priority: 1
        - name: Message
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].message
          priority: 1
      schema:
        openAPIV3Schema:
          type: object
          required:
            - spec
          properties:
            spec:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                description:
                  type: string
                  nullable: true
                remediation:
                  type: string
                  nullable: true
                severity:
                  type: string
                  enum:
                    - info
                    - low
                    - medium
                    - high
                    - critical
                category:
                  type: string
                  nullable: true
                use:
                  type: string
                  nullable: true
                parameters:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  nullable: true
                namespaces:
                  type: array
                  items:
                    type: string
                  nullable: true
                lookups:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  nullable: true
                modules:
                  type: object
                  additionalProperties:
                    type: string
                    nullable: true
                  nullable: true
                resourceSelectors:
                  type: array
                  items:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    required:
                      - kind
                    properties:
                      group:
                        type: string
                        nullable: true
                      version:
                        type: string
                        nullable: true
                      kind:
                        type: string
                        nullable: true
                      namespace:
                        type: string
                        nullable: true
                      labelFilters:
                        type: array
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          required:
                            - key
                            - operation
                          properties:
                            key:
                              type: string
                              nullable: true
                            operation:
                              type: string
                              enum:
                                - Equal
                                - Different
                                - Has
                                - DoesNotHave
                            value:
                              type: string
                              nullable: true
                        nullable: true
                      name:
                        type: string
                        nullable: true
                      selector:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          matchLabels:
                            type: object
                            additionalProperties:
                              type: string
                              nullable: true
                            nullable: true
                          matchExpressions:
                            type: array
                            items:
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                              required:
                                - key
                                - operator
                              properties:
                                key:
                                  type: string
                                  nullable: true
                                operator:
                                  type: string
                                  enum:
                                    - In
                                    - NotIn
                                    - Exists
                                    - DoesNotExist
                                values:
                                  type: array
                                  items:
                                    type: string
                                  nullable: true
                            nullable: true
                        nullable: true
                      evaluate:
                        type: string
                        nullable: true
                      evaluateCEL:
                        type: array
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          required:
                            - name
                            - rule
                          properties:
                            name:
                              type: string
                              nullable: true
                            rule:
                              type: string
                              nullable: true
                        nullable: true
                      includeDeletingResources:
                        type: boolean
                        nullable: true
                      optional:
                        type: boolean
                        nullable: true
                      includeWorkloads:
                        type: boolean
                        nullable: true
                      health:
                        type: string
                        nullable: true
                      fromArgoCD:
                        type: boolean
                        nullable: true
                  nullable: true
                aggregatedSelection:
                  type: string
                  nullable: true
                onError:
                  type: string
                  enum:
                    - Fail
                    - Skip
                collectResources:
                  type: boolean
                  nullable: true
                clusters:
                  type: array
                  items:
                    type: string
                  nullable: true
                clusterSelector:
                  x-kubernetes-preserve-unknown-fields: true
                  nullable: true
                interval:
                  type: string
                  nullable: true
                watch:
                  type: boolean
                  nullable: true
            status:
              type: object
              properties:
                observedGeneration:
                  type: integer
                conditions:
                  type: array
                  items:
                    type: object
                    required:
                      - type
                      - status
                      - reason
                      - message
                      - observedGeneration
                      - lastTransitionTime
                    properties:
                      type:
                        type: string
                      status:
                        type: string
                        enum:
                          - "True"
                          - "False"
                          - Unknown
                      reason:
                        type: string
                      message:
                        type: string
                      observedGeneration:
                        type: integer
                      lastTransitionTime:
                        type: string
                clusters:
                  description: How many clusters it runs on, including any that clusterInfo has no
                    room for.
                  type: integer
                provisioned:
                  type: integer
                failed:
                  type: integer
                overdue:
                  description: How many clusters have an overdue result, whatever its status.
                  type: integer
                warnings:
                  description: The first few different warnings of all clusters.
                  type: array
                  items:
                    type: string
                clusterInfo:
                  description: Failures come first, and then overdue results.
                  type: array
                  items:
                    type: object
                    required:
                      - cluster
                      - hash
                      - status
                    properties:
                      cluster:
                        type: object
                        required:
                          - name
                        properties:
                          kind:
                            type: string
                            enum:
                              - SveltosCluster
                              - Cluster
                          namespace:
                            type: string
                          name:
                            type: string
                      hash:
                        type: string
                      status:
                        type: string
                        enum:
                          - Provisioning
                          - Provisioned
                          - Failed
                          - Removing
                          - Removed
                      failureMessage:
                        type: string
                      reason:
                        type: string
                      partial:
                        description: "A script failed on some objects, under onError: Skip."
                        type: boolean
                      overdue:
                        description: No worker has confirmed this result for longer than it should take.
                        type: boolean
                      warnings:
                        type: array
                        items:
                          type: string
                      matched:
                        description: Absent unless the last run was complete, of this spec, and is not
                          overdue.
                        type: integer
                matched:
                  description: On all clusters. Absent unless every cluster has its own.
                  type: integer
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: syncsets.moonsieve.dev
spec:
  group: moonsieve.dev
  scope: Cluster
  names:
    kind: SyncSet
    plural: syncsets
    categories:
      - moonsieve
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Status
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].reason
        - name: Clusters
          type: integer
          jsonPath: .status.clusters
        - name: Provisioned
          type: integer
          jsonPath: .status.provisioned
        - name: Failed
          type: integer
          jsonPath: .status.failed
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
        - name: Overdue
          type: integer
          jsonPath: .status.overdue
          priority: 1
        - name: Message
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].message
          priority: 1
      schema:
        openAPIV3Schema:
          type: object
          required:
            - spec
          properties:
            spec:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                resources:
                  type: array
                  items:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    required:
                      - apiVersion
                      - kind
                    properties:
                      apiVersion:
                        type: string
                        nullable: true
                      kind:
                        type: string
                        nullable: true
                  nullable: true
                patches:
                  type: array
                  items:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    required:
                      - apiVersion
                      - kind
                      - name
                      - patch
                    properties:
                      apiVersion:
                        type: string
                        nullable: true
                      kind:
                        type: string
                        nullable: true
                      name:
                        type: string
                        nullable: true
                      namespace:
                        type: string
                        nullable: true
                      patch:
                        type: string
                        nullable: true
                      patchType:
                        type: string
                        enum:
                          - strategic
                          - merge
                          - json
                          - ""
                      applyMode:
                        type: string
                        nullable: true
                  nullable: true
                secretMappings:
                  type: array
                  items:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    required:
                      - sourceRef
                      - targetRef
                    properties:
                      sourceRef:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        required:
                          - name
                        properties:
                          name:
                            type: string
                            nullable: true
                          namespace:
                            type: string
                            nullable: true
                        nullable: true
                      targetRef:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        required:
                          - name
                          - namespace
                        properties:
                          name:
                            type: string
                            nullable: true
                          namespace:
                            type: string
                            nullable: true
                        nullable: true
                  nullable: true
                policyRefs:
                  type: array
                  items:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    required:
                      - name
                      - kind
                    properties:
                      name:
                        type: string
                        nullable: true
                      namespace:
                        type: string
                        nullable: true
                      kind:
                        type: string
                        enum:
                          - ConfigMap
                          - Secret
                      deploymentType:
                        type: string
                        enum:
                          - Remote
                          - Local
                  nullable: true
                resourceApplyMode:
                  type: string
                  enum:
                    - Upsert
                    - Sync
                    - ""
                applyBehavior:
                  type: string
                  enum:
                    - Apply
                    - CreateOnly
                    - CreateOrUpdate
                    - ""
                inventoryPolicy:
                  type: string
                  enum:
                    - AdoptAndKeep
                    - AdoptIfNoInventory
                    - MustMatch
                allowPrune:
                  type: array
                  items:
                    type: string
                    enum:
                      - Namespace
                      - CustomResourceDefinition
                      - PersistentVolumeClaim
                      - PersistentVolume
                      - EmptySet
                  nullable: true
                when:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  nullable: true
                wait:
                  type: boolean
                  nullable: true
                timeout:
                  type: string
                  nullable: true
                health:
                  type: array
                  items:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    required:
                      - kind
                      - script
                    properties:
                      group:
                        type: string
                        nullable: true
                      kind:
                        type: string
                        nullable: true
                      script:
                        type: string
                        nullable: true
                  nullable: true
                interval:
                  type: string
                  nullable: true
                allNamespaces:
                  type: boolean
                  nullable: true
                clusters:
                  type: array
                  items:
                    type: string
                  nullable: true
                clusterSelector:
                  x-kubernetes-preserve-unknown-fields: true
                  nullable: true
            status:
              type: object
              properties:
                observedGeneration:
                  type: integer
                conditions:
                  type: array
                  items:
                    type: object
                    required:
                      - type
                      - status
                      - reason
                      - message
                      - observedGeneration
                      - lastTransitionTime
                    properties:
                      type:
                        type: string
                      status:
                        type: string
                        enum:
                          - "True"
                          - "False"
                          - Unknown
                      reason:
                        type: string
                      message:
                        type: string
                      observedGeneration:
                        type: integer
                      lastTransitionTime:
                        type: string
                clusters:
                  description: How many clusters it runs on, including any that clusterInfo has no
                    room for.
                  type: integer
                provisioned:
                  type: integer
                failed:
                  type: integer
                overdue:
                  description: How many clusters have an overdue result, whatever its status.
                  type: integer
                warnings:
                  description: The first few different warnings of all clusters.
                  type: array
                  items:
                    type: string
                clusterInfo:
                  description: Failures come first, and then overdue results.
                  type: array
                  items:
                    type: object
                    required:
                      - cluster
                      - hash
                      - status
                    properties:
                      cluster:
                        type: object
                        required:
                          - name
                        properties:
                          kind:
                            type: string
                            enum:
                              - SveltosCluster
                              - Cluster
                          namespace:
                            type: string
                          name:
                            type: string
                      hash:
                        type: string
                      status:
                        type: string
                        enum:
                          - Provisioning
                          - Provisioned
                          - Failed
                          - Removing
                          - Removed
                      failureMessage:
                        type: string
                      reason:
                        type: string
                      partial:
                        description: "A script failed on some objects, under onError: Skip."
                        type: boolean
                      overdue:
                        description: No worker has confirmed this result for longer than it should take.
                        type: boolean
                      warnings:
                        type: array
                        items:
                          type: string
                      matched:
                        description: Absent unless the last run was complete, of this spec, and is not
                          overdue.
                        type: integer
                inventory:
                  description: What the set tracks, kept in case Redis loses it.
                  type: array
                  items:
                    type: object
                    required:
                      - clusters
                      - objects
                    properties:
                      clusters:
                        type: array
                        items:
                          type: string
                      objects:
                        type: array
                        items:
                          type: object
                          required:
                            - name
                            - resource
                            - version
                            - kind
                          properties:
                            namespace:
                              type: string
                            name:
                              type: string
                            resource:
                              type: string
                            group:
                              type: string
                            version:
                              type: string
                            kind:
                              type: string
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: actions.moonsieve.dev
spec:
  group: moonsieve.dev
  scope: Cluster
  names:
    kind: Action
    plural: actions
    categories:
      - moonsieve
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Status
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].reason
        - name: Clusters
          type: integer
          jsonPath: .status.clusters
        - name: Provisioned
          type: integer
          jsonPath: .status.provisioned
        - name: Failed
          type: integer
          jsonPath: .status.failed
        - name: Schedule
          type: string
          jsonPath: .spec.schedule
        - name: Suspended
          type: boolean
          jsonPath: .status.schedule.suspended
        - name: Last Run
          type: date
          jsonPath: .status.schedule.lastRunTime
        - name: Next Run
          type: string
          jsonPath: .status.schedule.nextRunTime
        - name: Waiting
          type: integer
          jsonPath: .status.schedule.waitingCount
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
        - name: Overdue
          type: integer
          jsonPath: .status.overdue
          priority: 1
        - name: Message
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].message
          priority: 1
      schema:
        openAPIV3Schema:
          type: object
          required:
            - spec
          properties:
            spec:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              required:
                - actionType
              properties:
                actionType:
                  type: string
                  enum:
                    - Create
                    - Update
                    - Delete
                    - Patch
                description:
                  type: string
                  nullable: true
                remediation:
                  type: string
                  nullable: true
                severity:
                  type: string
                  enum:
                    - info
                    - low
                    - medium
                    - high
                    - critical
                category:
                  type: string
                  nullable: true
                use:
                  type: string
                  nullable: true
                parameters:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  nullable: true
                namespaces:
                  type: array
                  items:
                    type: string
                  nullable: true
                lookups:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  nullable: true
                modules:
                  type: object
                  additionalProperties:
                    type: string
                    nullable: true
                  nullable: true
                kube:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    resource:
                      type: string
                      nullable: true
                    name:
                      type: string
                      nullable: true
                    namespace:
                      type: string
                      nullable: true
                    template:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      nullable: true
                    patch:
                      type: string
                      nullable: true
                    patchType:
                      type: string
                      enum:
                        - strategic
                        - merge
                        - json
                  nullable: true
                resourceSelectors:
                  type: array
                  items:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    required:
                      - kind
                    properties:
                      group:
                        type: string
                        nullable: true
                      version:
                        type: string
                        nullable: true
                      kind:
                        type: string
                        nullable: true
                      namespace:
                        type: string
                        nullable: true
                      labelFilters:
                        type: array
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          required:
                            - key
                            - operation
                          properties:
                            key:
                              type: string
                              nullable: true
                            operation:
                              type: string
                              enum:
                                - Equal
                                - Different
                                - Has
                                - DoesNotHave
                            value:
                              type: string
                              nullable: true
                        nullable: true
                      name:
                        type: string
                        nullable: true
                      selector:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          matchLabels:
                            type: object
                            additionalProperties:
                              type: string
                              nullable: true
                            nullable: true
                          matchExpressions:
                            type: array
                            items:
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                              required:
                                - key
                                - operator
                              properties:
                                key:
                                  type: string
                                  nullable: true
                                operator:
                                  type: string
                                  enum:
                                    - In
                                    - NotIn
                                    - Exists
                                    - DoesNotExist
                                values:
                                  type: array
                                  items:
                                    type: string
                                  nullable: true
                            nullable: true
                        nullable: true
                      evaluate:
                        type: string
                        nullable: true
                      evaluateCEL:
                        type: array
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          required:
                            - name
                            - rule
                          properties:
                            name:
                              type: string
                              nullable: true
                            rule:
                              type: string
                              nullable: true
                        nullable: true
                      includeDeletingResources:
                        type: boolean
                        nullable: true
                      optional:
                        type: boolean
                        nullable: true
                      includeWorkloads:
                        type: boolean
                        nullable: true
                      all:
                        type: boolean
                        nullable: true
                  nullable: true
                aggregatedSelection:
                  type: string
                  nullable: true
                resourcePolicySet:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  required:
                    - resourceSelectors
                  properties:
                    resourceSelectors:
                      type: array
                      items:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        required:
                          - version
                          - kind
                        properties:
                          group:
                            type: string
                            nullable: true
                          version:
                            type: string
                            nullable: true
                          kind:
                            type: string
                            nullable: true
                          namespace:
                            type: string
                            nullable: true
                          labelFilters:
                            type: array
                            items:
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                              required:
                                - key
                                - operation
                              properties:
                                key:
                                  type: string
                                  nullable: true
                                operation:
                                  type: string
                                  enum:
                                    - Equal
                                    - Different
                                    - Has
                                    - DoesNotHave
                                value:
                                  type: string
                                  nullable: true
                            nullable: true
                          namespaceSelector:
                            type: string
                            nullable: true
                          evaluate:
                            type: string
                            nullable: true
                          all:
                            type: boolean
                            nullable: true
                          optional:
                            type: boolean
                            nullable: true
                          excludeDeleted:
                            type: boolean
                            nullable: true
                          includeEvents:
                            x-kubernetes-preserve-unknown-fields: true
                            nullable: true
                          logSource:
                            x-kubernetes-preserve-unknown-fields: true
                            nullable: true
                          metricSource:
                            x-kubernetes-preserve-unknown-fields: true
                            nullable: true
                          metricQueries:
                            x-kubernetes-preserve-unknown-fields: true
                            nullable: true
                      nullable: true
                    aggregatedSelection:
                      type: string
                      nullable: true
                  nullable: true
                transform:
                  type: string
                  nullable: true
                deleteOptions:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    gracePeriodSeconds:
                      type: integer
                      nullable: true
                    propagationPolicy:
                      type: string
                      enum:
                        - Background
                        - Foreground
                        - Orphan
                  nullable: true
                blastRadiusLimit:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    maxCount:
                      type: integer
                      nullable: true
                    maxPercentage:
                      type: integer
                      nullable: true
                  nullable: true
                allNamespaces:
                  type: boolean
                  nullable: true
                schedule:
                  type: string
                  nullable: true
                timeZone:
                  type: string
                  nullable: true
                suspend:
                  type: boolean
                  nullable: true
                startingDeadlineSeconds:
                  type: integer
                  nullable: true
                matchedFor:
                  type: string
                  nullable: true
                occurrenceThreshold:
                  type: integer
                  nullable: true
                interval:
                  type: string
                  nullable: true
                clusters:
                  type: array
                  items:
                    type: string
                  nullable: true
                clusterSelector:
                  x-kubernetes-preserve-unknown-fields: true
                  nullable: true
              x-kubernetes-validations:
                - rule: "!has(oldSelf.schedule) || has(self.schedule)"
                  message: "schedule cannot be taken out or left blank, because the Action would
                    run at once: set suspend to true to pause it, or create
                    another Action"
            status:
              type: object
              properties:
                observedGeneration:
                  type: integer
                conditions:
                  type: array
                  items:
                    type: object
                    required:
                      - type
                      - status
                      - reason
                      - message
                      - observedGeneration
                      - lastTransitionTime
                    properties:
                      type:
                        type: string
                      status:
                        type: string
                        enum:
                          - "True"
                          - "False"
                          - Unknown
                      reason:
                        type: string
                      message:
                        type: string
                      observedGeneration:
                        type: integer
                      lastTransitionTime:
                        type: string
                clusters:
                  description: How many clusters it runs on, including any that clusterInfo has no
                    room for.
                  type: integer
                provisioned:
                  type: integer
                failed:
                  type: integer
                overdue:
                  description: How many clusters have an overdue result, whatever its status.
                  type: integer
                warnings:
                  description: The first few different warnings of all clusters.
                  type: array
                  items:
                    type: string
                clusterInfo:
                  description: Failures come first, and then overdue results.
                  type: array
                  items:
                    type: object
                    required:
                      - cluster
                      - hash
                      - status
                    properties:
                      cluster:
                        type: object
                        required:
                          - name
                        properties:
                          kind:
                            type: string
                            enum:
                              - SveltosCluster
                              - Cluster
                          namespace:
                            type: string
                          name:
                            type: string
                      hash:
                        type: string
                      status:
                        type: string
                        enum:
                          - Provisioning
                          - Provisioned
                          - Failed
                          - Removing
                          - Removed
                      failureMessage:
                        type: string
                      reason:
                        type: string
                      partial:
                        description: "A script failed on some objects, under onError: Skip."
                        type: boolean
                      overdue:
                        description: No worker has confirmed this result for longer than it should take.
                        type: boolean
                      warnings:
                        type: array
                        items:
                          type: string
                      matched:
                        description: Absent unless the last run was complete, of this spec, and is not
                          overdue.
                        type: integer
                      lastRun:
                        type: object
                        required:
                          - time
                          - written
                        properties:
                          time:
                            type: string
                          written:
                            description: How many objects it changed or deleted.
                            type: integer
                          failureMessage:
                            type: string
                      nextRunTime:
                        type: string
                      waitingCount:
                        description: How many objects wait for a run. Absent unless that is known.
                        type: integer
                startedGeneration:
                  description: Set before the Action is submitted. While it is set, it is
                    submitted again only with a schedule.
                  type: integer
                schedule:
                  type: object
                  properties:
                    cron:
                      type: string
                    timeZone:
                      type: string
                    suspended:
                      description: It is also true while the spec cannot run.
                      type: boolean
                    lastRunTime:
                      description: The latest on any cluster.
                      type: string
                    nextRunTime:
                      description: The earliest on any cluster.
                      type: string
                    waitingCount:
                      description: On all clusters. Absent unless every cluster has its own.
                      type: integer
                targets:
                  description: The clusters that a scheduled Action keeps to until its next edit.
                  type: object
                  required:
                    - generation
                    - clusters
                  properties:
                    generation:
                      type: integer
                    clusters:
                      type: array
                      items:
                        type: string
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: exceptions.moonsieve.dev
spec:
  group: moonsieve.dev
  scope: Cluster
  names:
    kind: Exception
    plural: exceptions
    categories:
      - moonsieve
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Status
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].reason
        - name: Use
          type: string
          jsonPath: .status.conditions[?(@.type=="InUse")].reason
        - name: Excepted
          type: integer
          jsonPath: .status.excepted
        - name: Until
          type: string
          jsonPath: .spec.until
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
        - name: Message
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].message
          priority: 1
      schema:
        openAPIV3Schema:
          type: object
          x-kubernetes-preserve-unknown-fields: true
          properties:
            spec:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                policies:
                  x-kubernetes-preserve-unknown-fields: true
                  nullable: true
                clusters:
                  x-kubernetes-preserve-unknown-fields: true
                  nullable: true
                objects:
                  x-kubernetes-preserve-unknown-fields: true
                  nullable: true
                reason:
                  x-kubernetes-preserve-unknown-fields: true
                  nullable: true
                until:
                  x-kubernetes-preserve-unknown-fields: true
                  nullable: true
            status:
              type: object
              properties:
                observedGeneration:
                  type: integer
                conditions:
                  type: array
                  items:
                    type: object
                    required:
                      - type
                      - status
                      - reason
                      - message
                      - observedGeneration
                      - lastTransitionTime
                    properties:
                      type:
                        type: string
                      status:
                        type: string
                        enum:
                          - "True"
                          - "False"
                          - Unknown
                      reason:
                        type: string
                      message:
                        type: string
                      observedGeneration:
                        type: integer
                      lastTransitionTime:
                        type: string
                warnings:
                  description: The first few different warnings of all clusters.
                  type: array
                  items:
                    type: string
                excepted:
                  description: How many matches it covers. Absent unless that is known.
                  type: integer
