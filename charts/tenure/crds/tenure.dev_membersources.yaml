---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
    tenure.dev/schema: "3"
  name: membersources.tenure.dev
spec:
  group: tenure.dev
  names:
    categories:
    - tenure
    kind: MemberSource
    listKind: MemberSourceList
    plural: membersources
    shortNames:
    - tsource
    singular: membersource
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.members
      name: Members
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: MemberSource keeps a MemberCluster for each cluster of an inventory
          on the hub.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: MemberSourceSpec names an inventory, and says how its members
              are labelled.
            properties:
              argoCD:
                description: argoCD reads Argo CD's cluster Secrets.
                properties:
                  namespaces:
                    description: namespaces hold the entries. Whoever can write one
                      there can add a member.
                    items:
                      description: DNSLabel is the name of a namespace, cluster or
                        tenant.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    maxItems: 500
                    minItems: 1
                    type: array
                    x-kubernetes-list-type: set
                  selector:
                    description: selector matches the labels of the entries. Unset
                      is all.
                    properties:
                      matchExpressions:
                        description: matchExpressions must all hold.
                        items:
                          description: LabelRequirement relates a label to values.
                          properties:
                            key:
                              description: key is the label's key.
                              maxLength: 317
                              pattern: ^([a-z0-9][-a-z0-9.]*/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                              type: string
                            operator:
                              description: operator is In, NotIn, Exists or DoesNotExist.
                              enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                              type: string
                            values:
                              description: values are for In and NotIn.
                              items:
                                description: LabelValue is the value of a label.
                                maxLength: 63
                                pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                                type: string
                              maxItems: 256
                              type: array
                              x-kubernetes-list-type: atomic
                          required:
                          - key
                          - operator
                          type: object
                          x-kubernetes-validations:
                          - message: In and NotIn need values; Exists and DoesNotExist
                              take none
                            rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                              && size(self.values) > 0)
                        maxItems: 32
                        type: array
                        x-kubernetes-list-type: atomic
                      matchLabels:
                        additionalProperties:
                          description: LabelValue is the value of a label.
                          maxLength: 63
                          pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                          type: string
                        description: matchLabels must all be present with these values.
                        maxProperties: 32
                        type: object
                    type: object
                    x-kubernetes-map-type: atomic
                required:
                - namespaces
                type: object
              clusterAPI:
                description: clusterAPI reads Cluster API's Clusters, each with its
                  Secret NAME-kubeconfig.
                properties:
                  namespaces:
                    description: namespaces hold the entries. Whoever can write one
                      there can add a member.
                    items:
                      description: DNSLabel is the name of a namespace, cluster or
                        tenant.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    maxItems: 500
                    minItems: 1
                    type: array
                    x-kubernetes-list-type: set
                  selector:
                    description: selector matches the labels of the entries. Unset
                      is all.
                    properties:
                      matchExpressions:
                        description: matchExpressions must all hold.
                        items:
                          description: LabelRequirement relates a label to values.
                          properties:
                            key:
                              description: key is the label's key.
                              maxLength: 317
                              pattern: ^([a-z0-9][-a-z0-9.]*/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                              type: string
                            operator:
                              description: operator is In, NotIn, Exists or DoesNotExist.
                              enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                              type: string
                            values:
                              description: values are for In and NotIn.
                              items:
                                description: LabelValue is the value of a label.
                                maxLength: 63
                                pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                                type: string
                              maxItems: 256
                              type: array
                              x-kubernetes-list-type: atomic
                          required:
                          - key
                          - operator
                          type: object
                          x-kubernetes-validations:
                          - message: In and NotIn need values; Exists and DoesNotExist
                              take none
                            rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                              && size(self.values) > 0)
                        maxItems: 32
                        type: array
                        x-kubernetes-list-type: atomic
                      matchLabels:
                        additionalProperties:
                          description: LabelValue is the value of a label.
                          maxLength: 63
                          pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                          type: string
                        description: matchLabels must all be present with these values.
                        maxProperties: 32
                        type: object
                    type: object
                    x-kubernetes-map-type: atomic
                required:
                - namespaces
                type: object
              clusterProfiles:
                description: clusterProfiles reads ClusterProfiles.
                properties:
                  namespaces:
                    description: namespaces hold the entries. Whoever can write one
                      there can add a member.
                    items:
                      description: DNSLabel is the name of a namespace, cluster or
                        tenant.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    maxItems: 500
                    minItems: 1
                    type: array
                    x-kubernetes-list-type: set
                  providers:
                    description: providers are tried in order. The first that a profile's
                      status.accessProviders names is used.
                    items:
                      description: AccessProvider is an exec plugin. It is told the
                        profile's server, and its extension client.authentication.k8s.io/exec.
                      properties:
                        apiVersion:
                          default: client.authentication.k8s.io/v1
                          description: apiVersion is that of the credential that it
                            prints.
                          enum:
                          - client.authentication.k8s.io/v1
                          - client.authentication.k8s.io/v1beta1
                          type: string
                        args:
                          description: args are the command's.
                          items:
                            type: string
                          maxItems: 64
                          type: array
                          x-kubernetes-list-type: atomic
                        command:
                          description: command must be listed by tenure run --allow-exec.
                          maxLength: 512
                          minLength: 1
                          type: string
                        name:
                          description: name is that of an entry of status.accessProviders.
                          maxLength: 253
                          type: string
                      required:
                      - command
                      - name
                      type: object
                    maxItems: 16
                    minItems: 1
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  selector:
                    description: selector matches the labels of the entries. Unset
                      is all.
                    properties:
                      matchExpressions:
                        description: matchExpressions must all hold.
                        items:
                          description: LabelRequirement relates a label to values.
                          properties:
                            key:
                              description: key is the label's key.
                              maxLength: 317
                              pattern: ^([a-z0-9][-a-z0-9.]*/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                              type: string
                            operator:
                              description: operator is In, NotIn, Exists or DoesNotExist.
                              enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                              type: string
                            values:
                              description: values are for In and NotIn.
                              items:
                                description: LabelValue is the value of a label.
                                maxLength: 63
                                pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                                type: string
                              maxItems: 256
                              type: array
                              x-kubernetes-list-type: atomic
                          required:
                          - key
                          - operator
                          type: object
                          x-kubernetes-validations:
                          - message: In and NotIn need values; Exists and DoesNotExist
                              take none
                            rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                              && size(self.values) > 0)
                        maxItems: 32
                        type: array
                        x-kubernetes-list-type: atomic
                      matchLabels:
                        additionalProperties:
                          description: LabelValue is the value of a label.
                          maxLength: 63
                          pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                          type: string
                        description: matchLabels must all be present with these values.
                        maxProperties: 32
                        type: object
                    type: object
                    x-kubernetes-map-type: atomic
                required:
                - namespaces
                - providers
                type: object
              copyLabels:
                description: copyLabels are the keys of the labels to take from each
                  entry. Labels decide what a member receives, so no other is taken.
                items:
                  maxLength: 317
                  pattern: ^([a-z0-9][-a-z0-9.]*/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                  type: string
                maxItems: 32
                type: array
                x-kubernetes-list-type: set
              labels:
                additionalProperties:
                  description: LabelValue is the value of a label.
                  maxLength: 63
                  pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                  type: string
                description: labels are given to every member. They win over copied
                  ones.
                maxProperties: 32
                type: object
            type: object
            x-kubernetes-validations:
            - message: give one of clusterAPI, argoCD and clusterProfiles
              rule: '[has(self.clusterAPI), has(self.argoCD), has(self.clusterProfiles)].filter(x,
                x).size() == 1'
          status:
            default:
              observedGeneration: 0
            description: MemberSourceStatus says how the last reading of the inventory
              went.
            properties:
              conditions:
                description: conditions are Ready and Degraded.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              members:
                description: members is how many MemberClusters it keeps.
                format: int32
                type: integer
              observedGeneration:
                description: observedGeneration is the generation that this status
                  describes; 0 until Tenure has seen one.
                format: int64
                type: integer
              problems:
                description: problems are those of the first 100 entries that could
                  not be imported.
                items:
                  description: EntryProblem is about one entry of an inventory.
                  properties:
                    entry:
                      description: entry is its NAMESPACE/NAME.
                      type: string
                    message:
                      description: message says what is wrong.
                      type: string
                  required:
                  - entry
                  - message
                  type: object
                type: array
                x-kubernetes-list-type: atomic
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: a MemberSource's name has at most 63 characters
          rule: size(self.metadata.name) <= 63
    served: true
    storage: true
    subresources:
      status: {}
