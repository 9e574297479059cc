---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
    tenure.dev/schema: "3"
  name: memberclusters.tenure.dev
spec:
  group: tenure.dev
  names:
    categories:
    - tenure
    kind: MemberCluster
    listKind: MemberClusterList
    plural: memberclusters
    shortNames:
    - tmember
    singular: membercluster
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.kubernetesVersion
      name: Version
      type: string
    - jsonPath: .status.conditions[?(@.type=="GuardInForce")].reason
      name: Guard
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    - jsonPath: .status.properties.nodes
      name: Nodes
      priority: 1
      type: integer
    - jsonPath: .spec.unschedulable
      name: Unschedulable
      priority: 1
      type: boolean
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: MemberCluster is a cluster that the hub places objects on. Its
          labels are what selectors match.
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
            description: MemberClusterSpec says how to reach a member, and whether
              it may be picked.
            properties:
              drained:
                description: drained also moves the picks that it has to other members.
                  tenure drain sets both.
                type: boolean
              kubeconfigSecretRef:
                description: kubeconfigSecretRef names a kubeconfig on the hub. It
                  is read again whenever it changes.
                properties:
                  key:
                    default: kubeconfig
                    description: key is the value's.
                    maxLength: 253
                    pattern: ^[-._a-zA-Z0-9]+$
                    type: string
                  name:
                    description: name is the Secret's.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                  namespace:
                    default: tenure-system
                    description: namespace is the Secret's.
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    type: string
                required:
                - name
                type: object
              unschedulable:
                description: unschedulable keeps new picks away. Those that it has
                  stay.
                type: boolean
            required:
            - kubeconfigSecretRef
            type: object
            x-kubernetes-validations:
            - message: a drained member is unschedulable; tenure uncordon clears both
              rule: '!has(self.drained) || !self.drained || has(self.unschedulable)
                && self.unschedulable'
          status:
            default:
              observedGeneration: 0
            description: MemberClusterStatus is what the hub knows of a member. While
              it is away, the facts are the last known.
            properties:
              admissionPolicyAPIs:
                description: admissionPolicyAPIs are the admission policy kinds that
                  the member serves, as Kind/version.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: set
              clusterID:
                description: clusterID is the UID of the member's kube-system.
                type: string
              conditions:
                description: conditions are Ready, Reachable and GuardInForce.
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
              kubernetesVersion:
                description: kubernetesVersion is the API server's.
                type: string
              observedGeneration:
                description: observedGeneration is the generation that this status
                  describes; 0 until Tenure has seen one.
                format: int64
                type: integer
              properties:
                description: properties are what a pick can require.
                properties:
                  cpu:
                    anyOf:
                    - type: integer
                    - type: string
                    description: cpu is their allocatable CPU.
                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                    x-kubernetes-int-or-string: true
                  memory:
                    anyOf:
                    - type: integer
                    - type: string
                    description: memory is their allocatable memory.
                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                    x-kubernetes-int-or-string: true
                  nodes:
                    description: nodes is how many there are.
                    format: int64
                    type: integer
                required:
                - cpu
                - memory
                - nodes
                type: object
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: the name hub is taken by the cluster that Tenure runs against
          rule: self.metadata.name != 'hub'
        - message: a member's name has at most 63 characters and no dots
          rule: size(self.metadata.name) <= 63 && !self.metadata.name.contains('.')
    served: true
    storage: true
    subresources:
      status: {}
