---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
    tenure.dev/schema: "3"
  name: tenants.tenure.dev
spec:
  group: tenure.dev
  names:
    categories:
    - tenure
    kind: Tenant
    listKind: TenantList
    plural: tenants
    shortNames:
    - ttenant
    singular: tenant
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.namespaceCount
      name: Namespaces
      type: integer
    - jsonPath: .spec.maxNamespaces
      name: Max-Per-Cluster
      type: integer
    - jsonPath: .spec.cordoned
      name: Cordoned
      type: boolean
    - jsonPath: .status.summary.problems
      name: Problems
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
        description: Tenant gives its owners namespaces of their own, each with a
          baseline that they cannot change.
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
            description: TenantSpec says who owns a tenant and what its namespaces
              hold.
            properties:
              allowedNamespaceLabels:
                description: |-
                  allowedNamespaceLabels are the keys of the labels and annotations that owners may set on a
                  namespace. A final * matches any ending. Empty is none.
                items:
                  maxLength: 317
                  pattern: ^([-A-Za-z0-9_./]+\*?|\*)$
                  type: string
                maxItems: 32
                type: array
                x-kubernetes-list-type: set
                x-kubernetes-validations:
                - message: owners can never set tenure.dev/* or pod-security keys
                  rule: self.all(k, !k.startsWith('tenure.dev/') && !k.startsWith('pod-security.kubernetes.io/'))
              className:
                description: className names a TenantClass, which gives what this
                  spec leaves out.
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                type: string
              clusters:
                description: clusters are where the tenant exists. A selector matches
                  members only. Unset is the hub alone.
                properties:
                  names:
                    description: names match whole. Empty matches nothing.
                    items:
                      description: DNSLabel is the name of a namespace, cluster or
                        tenant.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    maxItems: 5000
                    type: array
                    x-kubernetes-list-type: atomic
                  selector:
                    description: selector matches labels. Empty matches everything;
                      unset matches nothing.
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
                type: object
                x-kubernetes-validations:
                - message: 'give selector or names; selector: {} matches everything'
                  rule: has(self.selector) || has(self.names)
              cordoned:
                description: cordoned gives the owners the role view instead of theirs,
                  and no new namespaces.
                type: boolean
              maxNamespaces:
                description: maxNamespaces is for each cluster, and counts the declared
                  ones. Unset is no limit.
                format: int32
                minimum: 0
                type: integer
              namespaceMetadata:
                description: namespaceMetadata is kept on each namespace.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: annotations cannot be changed by owners.
                    maxProperties: 32
                    type: object
                    x-kubernetes-validations:
                    - message: tenure.dev/* is Tenure's own
                      rule: self.all(k, !k.startsWith('tenure.dev/'))
                  labels:
                    additionalProperties:
                      description: LabelValue is the value of a label.
                      maxLength: 63
                      pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                      type: string
                    description: labels cannot be changed by owners.
                    maxProperties: 32
                    type: object
                    x-kubernetes-validations:
                    - message: tenure.dev/* is Tenure's own
                      rule: self.all(k, !k.startsWith('tenure.dev/'))
                type: object
              namespacePrefix:
                description: |-
                  namespacePrefix starts the name of each namespace that an owner makes.
                  Unset is the tenant's name and a dash; empty is none.
                maxLength: 62
                pattern: ^([a-z0-9][-a-z0-9]*)?$
                type: string
              namespaces:
                description: namespaces are made, or taken in, on each cluster. One
                  that is dropped from here stays in the tenant.
                items:
                  description: DNSLabel is the name of a namespace, cluster or tenant.
                  maxLength: 63
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                  type: string
                maxItems: 200
                type: array
                x-kubernetes-list-type: set
                x-kubernetes-validations:
                - message: kube-* and tenure-* namespaces cannot belong to a tenant
                  rule: self.all(n, !n.startsWith('kube-') && !n.startsWith('tenure-'))
              objects:
                description: objects go into each namespace, before the owners get
                  their roles there.
                items:
                  description: |-
                    Manifest is a Kubernetes object of any kind. Strings in it may hold $[[ CEL ]] expressions.

                    Raw is the whole object and is all that is serialised. The other fields give the schema its
                    checks, and are filled in on reading.
                  properties:
                    apiVersion:
                      description: apiVersion is never templated.
                      maxLength: 317
                      pattern: ^([a-z0-9][-a-z0-9.]*/)?[a-z][-a-z0-9]*$
                      type: string
                    kind:
                      description: kind is never templated.
                      maxLength: 63
                      pattern: ^[A-Za-z][-A-Za-z0-9]*$
                      type: string
                    metadata:
                      description: metadata names the object. Fields that a server
                        sets are dropped.
                      properties:
                        annotations:
                          additionalProperties:
                            type: string
                          description: annotations are the object's annotations.
                          type: object
                        labels:
                          additionalProperties:
                            type: string
                          description: labels are the object's labels. Quote values
                            that look like numbers or booleans.
                          type: object
                        name:
                          description: name is the object's name.
                          maxLength: 1024
                          minLength: 1
                          type: string
                        namespace:
                          description: namespace is used only when the owner has no
                            namespace targets.
                          maxLength: 1024
                          type: string
                      required:
                      - name
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  required:
                  - apiVersion
                  - kind
                  - metadata
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                maxItems: 500
                type: array
                x-kubernetes-list-type: atomic
              overrides:
                description: overrides apply in order to objects. One with object.kind
                  Namespace patches namespaceMetadata.
                items:
                  description: Override changes the objects that pass all its filters.
                    An unset filter passes everything.
                  properties:
                    clusters:
                      description: clusters filters by the cluster that the object
                        goes to. A selector matches members only.
                      properties:
                        names:
                          description: names match whole. Empty matches nothing.
                          items:
                            description: DNSLabel is the name of a namespace, cluster
                              or tenant.
                            maxLength: 63
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                            type: string
                          maxItems: 5000
                          type: array
                          x-kubernetes-list-type: atomic
                        selector:
                          description: selector matches labels. Empty matches everything;
                            unset matches nothing.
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
                                    description: operator is In, NotIn, Exists or
                                      DoesNotExist.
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
                              description: matchLabels must all be present with these
                                values.
                              maxProperties: 32
                              type: object
                          type: object
                          x-kubernetes-map-type: atomic
                      type: object
                      x-kubernetes-validations:
                      - message: 'give selector or names; selector: {} matches everything'
                        rule: has(self.selector) || has(self.names)
                    namespaces:
                      description: namespaces filters by the namespace that the object
                        goes to.
                      properties:
                        names:
                          description: names match whole. Empty matches nothing.
                          items:
                            description: DNSLabel is the name of a namespace, cluster
                              or tenant.
                            maxLength: 63
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                            type: string
                          maxItems: 5000
                          type: array
                          x-kubernetes-list-type: atomic
                        selector:
                          description: selector matches labels. Empty matches everything;
                            unset matches nothing.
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
                                    description: operator is In, NotIn, Exists or
                                      DoesNotExist.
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
                              description: matchLabels must all be present with these
                                values.
                              maxProperties: 32
                              type: object
                          type: object
                          x-kubernetes-map-type: atomic
                      type: object
                      x-kubernetes-validations:
                      - message: 'give selector or names; selector: {} matches everything'
                        rule: has(self.selector) || has(self.names)
                    object:
                      description: object filters by kind and name.
                      properties:
                        kind:
                          description: kind is the object's kind.
                          maxLength: 63
                          type: string
                        name:
                          description: name is the object's name as it is placed.
                          maxLength: 253
                          type: string
                      type: object
                    patch:
                      description: patch is a JSON Patch, applied after expressions.
                        Its values may hold expressions.
                      items:
                        description: PatchOperation is one operation of a JSON Patch
                          (RFC 6902).
                        properties:
                          from:
                            description: from is what move and copy read, written
                              as path is.
                            maxLength: 512
                            pattern: ^(/|[-_$a-zA-Z0-9]+([.\[]|$)|\[")
                            type: string
                          op:
                            description: op is the operation.
                            enum:
                            - add
                            - remove
                            - replace
                            - move
                            - copy
                            - test
                            type: string
                          path:
                            description: path is a JSON Pointer, such as /data/key,
                              or a path such as spec.containers[name=app].image.
                            maxLength: 512
                            pattern: ^(/|[-_$a-zA-Z0-9]+([.\[]|$)|\[")
                            type: string
                          value:
                            description: value is what add, replace and test use.
                            x-kubernetes-preserve-unknown-fields: true
                        required:
                        - op
                        - path
                        type: object
                        x-kubernetes-validations:
                        - message: move and copy need from, and no other operation
                            takes it
                          rule: (self.op in ['move', 'copy']) == has(self.from)
                      maxItems: 64
                      type: array
                      x-kubernetes-list-type: atomic
                    policy:
                      description: policy replaces the fields that it sets.
                      properties:
                        authoritative:
                          description: |-
                            authoritative lists paths at and below which an object holds only what is declared.
                            In an override, empty clears the list.
                          items:
                            description: |-
                              Path names fields: spec.replicas, metadata.labels["app.kubernetes.io/name"],
                              spec.containers[name=app].image, spec.ports[*].port.
                            maxLength: 512
                            pattern: ^([-_$a-zA-Z0-9]+|\["([^"\\]|\\.)*"\])(\.[-_$a-zA-Z0-9]+|\[("([^"\\]|\\.)*"|\*|[-_$a-zA-Z0-9]+=("([^"\\]|\\.)*"|[^\]",]+)(,[-_$a-zA-Z0-9]+=("([^"\\]|\\.)*"|[^\]",]+))*)\])*$
                            type: string
                          maxItems: 64
                          type: array
                          x-kubernetes-list-type: atomic
                        coOwnership:
                          description: |-
                            coOwnership allows taking over an object that has owner references or that Helm, Flux or
                            Argo CD tracks. It never lets two Tenure owners share an object. Default false.
                          type: boolean
                        compare:
                          description: |-
                            compare is Managed (declared and authoritative fields) or Full (also what others added
                            outside metadata). Unset is Full for deciding IfNoDiff and Managed otherwise.
                          enum:
                          - Managed
                          - Full
                          type: string
                        exempt:
                          description: exempt lists who else may write the objects.
                            In an override, empty clears the list.
                          items:
                            description: Subject is a user, group or service account,
                              written as in a RoleBinding.
                            properties:
                              apiGroup:
                                description: apiGroup has no effect. It lets a subject
                                  be pasted from a RoleBinding.
                                enum:
                                - ""
                                - rbac.authorization.k8s.io
                                type: string
                              kind:
                                description: kind is User, Group or ServiceAccount
                                  or, in policy.exempt, OwnServiceAccounts.
                                enum:
                                - User
                                - Group
                                - ServiceAccount
                                - OwnServiceAccounts
                                type: string
                              name:
                                description: name is the subject's name.
                                maxLength: 512
                                minLength: 1
                                type: string
                              namespace:
                                description: namespace is the namespace of a ServiceAccount.
                                maxLength: 63
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                type: string
                            required:
                            - kind
                            type: object
                            x-kubernetes-validations:
                            - message: a ServiceAccount needs a namespace, and a User
                                or Group has none
                              rule: (self.kind == 'ServiceAccount') == has(self.__namespace__)
                            - fieldPath: .name
                              message: give a name, except for OwnServiceAccounts
                              rule: (self.kind == 'OwnServiceAccounts') != has(self.name)
                          maxItems: 32
                          type: array
                          x-kubernetes-list-type: atomic
                        health:
                          description: health says when objects of other kinds are
                            healthy. In an override, empty clears the list.
                          items:
                            description: |-
                              HealthCheck says when the objects of one kind are healthy. Its expressions are CEL, and see the object
                              as self, and its parts as metadata, spec and status.
                            properties:
                              apiVersion:
                                description: apiVersion is the kind's. The check holds
                                  for every version of its group.
                                maxLength: 317
                                pattern: ^([a-z0-9][-a-z0-9.]*/)?[a-z][-a-z0-9]*$
                                type: string
                              failed:
                                description: failed is true for an object that has
                                  failed. It is asked first.
                                maxLength: 2048
                                type: string
                              kind:
                                description: kind is the objects'.
                                maxLength: 63
                                pattern: ^[A-Za-z][-A-Za-z0-9]*$
                                type: string
                              ready:
                                description: ready is true for an object that is healthy.
                                  A field that is missing makes it false.
                                maxLength: 2048
                                minLength: 1
                                type: string
                            required:
                            - apiVersion
                            - kind
                            - ready
                            type: object
                          maxItems: 32
                          type: array
                          x-kubernetes-list-type: atomic
                        ignore:
                          description: |-
                            ignore lists paths that are set at creation and then left to others.
                            In an override, empty clears the list.
                          items:
                            description: |-
                              Path names fields: spec.replicas, metadata.labels["app.kubernetes.io/name"],
                              spec.containers[name=app].image, spec.ports[*].port.
                            maxLength: 512
                            pattern: ^([-_$a-zA-Z0-9]+|\["([^"\\]|\\.)*"\])(\.[-_$a-zA-Z0-9]+|\[("([^"\\]|\\.)*"|\*|[-_$a-zA-Z0-9]+=("([^"\\]|\\.)*"|[^\]",]+)(,[-_$a-zA-Z0-9]+=("([^"\\]|\\.)*"|[^\]",]+))*)\])*$
                            type: string
                          maxItems: 64
                          type: array
                          x-kubernetes-list-type: atomic
                        maxRemovals:
                          description: |-
                            maxRemovals makes a change that would delete more objects than this delete none, until
                            tenure approve. Unset is no limit.
                          format: int32
                          minimum: 0
                          type: integer
                        mode:
                          description: mode is Enforce (default), or Report, which
                            compares and changes nothing.
                          enum:
                          - Enforce
                          - Report
                          type: string
                        onDrift:
                          description: onDrift is Repair (default), or Hold, which
                            leaves a changed object until its manifest changes.
                          enum:
                          - Repair
                          - Hold
                          type: string
                        onImmutable:
                          description: onImmutable is Report (default) or Recreate.
                          enum:
                          - Report
                          - Recreate
                          type: string
                        onRemove:
                          description: onRemove is DeleteCreated (default), Delete
                            or Release.
                          enum:
                          - DeleteCreated
                          - Delete
                          - Release
                          type: string
                        onUnsupported:
                          description: onUnsupported is Degrade (default), Skip or
                            Fail.
                          enum:
                          - Degrade
                          - Skip
                          - Fail
                          type: string
                        protect:
                          description: protect is Object (default), Fields or None.
                          enum:
                          - Object
                          - Fields
                          - None
                          type: string
                        readiness:
                          description: readiness is Synced (default), or Healthy,
                            which makes Ready wait for health.
                          enum:
                          - Synced
                          - Healthy
                          type: string
                        takeover:
                          description: takeover is Never (default), IfNoDiff or Always.
                          enum:
                          - Never
                          - IfNoDiff
                          - Always
                          type: string
                      type: object
                    skip:
                      description: skip true leaves the object out; false brings back
                        one that an earlier override skipped.
                      type: boolean
                    values:
                      description: values are merged into those of a Placement's charts,
                        by the release's name. They may hold expressions.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  type: object
                  x-kubernetes-validations:
                  - message: give patch, policy or skip, or values for a chart
                    rule: has(self.patch) || has(self.policy) || has(self.skip) ||
                      has(self.values)
                  - message: values are for a whole release, so they take no object
                      filter
                    rule: '!has(self.values) || !has(self.object)'
                  - message: maxRemovals counts all of an owner's objects, so an override
                      cannot set it
                    rule: '!has(self.policy) || !has(self.policy.maxRemovals)'
                maxItems: 100
                type: array
                x-kubernetes-list-type: atomic
              ownerRoles:
                description: ownerRoles are the ClusterRoles that owners get in each
                  namespace. Unset is admin.
                items:
                  maxLength: 200
                  pattern: ^[^/%]+$
                  type: string
                maxItems: 16
                type: array
                x-kubernetes-list-type: set
              owners:
                description: owners administer the tenant's namespaces and may make
                  more. Empty is nobody.
                items:
                  description: Subject is a user, group or service account, written
                    as in a RoleBinding.
                  properties:
                    apiGroup:
                      description: apiGroup has no effect. It lets a subject be pasted
                        from a RoleBinding.
                      enum:
                      - ""
                      - rbac.authorization.k8s.io
                      type: string
                    kind:
                      description: kind is User, Group or ServiceAccount or, in policy.exempt,
                        OwnServiceAccounts.
                      enum:
                      - User
                      - Group
                      - ServiceAccount
                      - OwnServiceAccounts
                      type: string
                    name:
                      description: name is the subject's name.
                      maxLength: 512
                      minLength: 1
                      type: string
                    namespace:
                      description: namespace is the namespace of a ServiceAccount.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    roles:
                      description: |-
                        roles are the ClusterRoles that this owner of a Tenant gets instead of ownerRoles. They may create, label, reserve for and
                        delete namespaces only with admin, cluster-admin or tenure:namespace among them.
                      items:
                        maxLength: 200
                        pattern: ^[^/%]+$
                        type: string
                      maxItems: 16
                      type: array
                      x-kubernetes-list-type: set
                  required:
                  - kind
                  type: object
                  x-kubernetes-validations:
                  - message: OwnServiceAccounts is only for policy.exempt
                    rule: self.kind != 'OwnServiceAccounts'
                  - message: a ServiceAccount needs a namespace, and a User or Group
                      has none
                    rule: (self.kind == 'ServiceAccount') == has(self.__namespace__)
                  - fieldPath: .name
                    message: give a name, except for OwnServiceAccounts
                    rule: (self.kind == 'OwnServiceAccounts') != has(self.name)
                maxItems: 64
                type: array
                x-kubernetes-list-type: atomic
              policy:
                description: |-
                  policy is for objects. Here the defaults are takeover Always, coOwnership true,
                  onImmutable Recreate, and authoritative outside metadata.
                properties:
                  authoritative:
                    description: |-
                      authoritative lists paths at and below which an object holds only what is declared.
                      In an override, empty clears the list.
                    items:
                      description: |-
                        Path names fields: spec.replicas, metadata.labels["app.kubernetes.io/name"],
                        spec.containers[name=app].image, spec.ports[*].port.
                      maxLength: 512
                      pattern: ^([-_$a-zA-Z0-9]+|\["([^"\\]|\\.)*"\])(\.[-_$a-zA-Z0-9]+|\[("([^"\\]|\\.)*"|\*|[-_$a-zA-Z0-9]+=("([^"\\]|\\.)*"|[^\]",]+)(,[-_$a-zA-Z0-9]+=("([^"\\]|\\.)*"|[^\]",]+))*)\])*$
                      type: string
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                  coOwnership:
                    description: |-
                      coOwnership allows taking over an object that has owner references or that Helm, Flux or
                      Argo CD tracks. It never lets two Tenure owners share an object. Default false.
                    type: boolean
                  compare:
                    description: |-
                      compare is Managed (declared and authoritative fields) or Full (also what others added
                      outside metadata). Unset is Full for deciding IfNoDiff and Managed otherwise.
                    enum:
                    - Managed
                    - Full
                    type: string
                  exempt:
                    description: exempt lists who else may write the objects. In an
                      override, empty clears the list.
                    items:
                      description: Subject is a user, group or service account, written
                        as in a RoleBinding.
                      properties:
                        apiGroup:
                          description: apiGroup has no effect. It lets a subject be
                            pasted from a RoleBinding.
                          enum:
                          - ""
                          - rbac.authorization.k8s.io
                          type: string
                        kind:
                          description: kind is User, Group or ServiceAccount or, in
                            policy.exempt, OwnServiceAccounts.
                          enum:
                          - User
                          - Group
                          - ServiceAccount
                          - OwnServiceAccounts
                          type: string
                        name:
                          description: name is the subject's name.
                          maxLength: 512
                          minLength: 1
                          type: string
                        namespace:
                          description: namespace is the namespace of a ServiceAccount.
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                      required:
                      - kind
                      type: object
                      x-kubernetes-validations:
                      - message: a ServiceAccount needs a namespace, and a User or
                          Group has none
                        rule: (self.kind == 'ServiceAccount') == has(self.__namespace__)
                      - fieldPath: .name
                        message: give a name, except for OwnServiceAccounts
                        rule: (self.kind == 'OwnServiceAccounts') != has(self.name)
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: atomic
                  health:
                    description: health says when objects of other kinds are healthy.
                      In an override, empty clears the list.
                    items:
                      description: |-
                        HealthCheck says when the objects of one kind are healthy. Its expressions are CEL, and see the object
                        as self, and its parts as metadata, spec and status.
                      properties:
                        apiVersion:
                          description: apiVersion is the kind's. The check holds for
                            every version of its group.
                          maxLength: 317
                          pattern: ^([a-z0-9][-a-z0-9.]*/)?[a-z][-a-z0-9]*$
                          type: string
                        failed:
                          description: failed is true for an object that has failed.
                            It is asked first.
                          maxLength: 2048
                          type: string
                        kind:
                          description: kind is the objects'.
                          maxLength: 63
                          pattern: ^[A-Za-z][-A-Za-z0-9]*$
                          type: string
                        ready:
                          description: ready is true for an object that is healthy.
                            A field that is missing makes it false.
                          maxLength: 2048
                          minLength: 1
                          type: string
                      required:
                      - apiVersion
                      - kind
                      - ready
                      type: object
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: atomic
                  ignore:
                    description: |-
                      ignore lists paths that are set at creation and then left to others.
                      In an override, empty clears the list.
                    items:
                      description: |-
                        Path names fields: spec.replicas, metadata.labels["app.kubernetes.io/name"],
                        spec.containers[name=app].image, spec.ports[*].port.
                      maxLength: 512
                      pattern: ^([-_$a-zA-Z0-9]+|\["([^"\\]|\\.)*"\])(\.[-_$a-zA-Z0-9]+|\[("([^"\\]|\\.)*"|\*|[-_$a-zA-Z0-9]+=("([^"\\]|\\.)*"|[^\]",]+)(,[-_$a-zA-Z0-9]+=("([^"\\]|\\.)*"|[^\]",]+))*)\])*$
                      type: string
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                  maxRemovals:
                    description: |-
                      maxRemovals makes a change that would delete more objects than this delete none, until
                      tenure approve. Unset is no limit.
                    format: int32
                    minimum: 0
                    type: integer
                  mode:
                    description: mode is Enforce (default), or Report, which compares
                      and changes nothing.
                    enum:
                    - Enforce
                    - Report
                    type: string
                  onDrift:
                    description: onDrift is Repair (default), or Hold, which leaves
                      a changed object until its manifest changes.
                    enum:
                    - Repair
                    - Hold
                    type: string
                  onImmutable:
                    description: onImmutable is Report (default) or Recreate.
                    enum:
                    - Report
                    - Recreate
                    type: string
                  onRemove:
                    description: onRemove is DeleteCreated (default), Delete or Release.
                    enum:
                    - DeleteCreated
                    - Delete
                    - Release
                    type: string
                  onUnsupported:
                    description: onUnsupported is Degrade (default), Skip or Fail.
                    enum:
                    - Degrade
                    - Skip
                    - Fail
                    type: string
                  protect:
                    description: protect is Object (default), Fields or None.
                    enum:
                    - Object
                    - Fields
                    - None
                    type: string
                  readiness:
                    description: readiness is Synced (default), or Healthy, which
                      makes Ready wait for health.
                    enum:
                    - Synced
                    - Healthy
                    type: string
                  takeover:
                    description: takeover is Never (default), IfNoDiff or Always.
                    enum:
                    - Never
                    - IfNoDiff
                    - Always
                    type: string
                type: object
              quota:
                additionalProperties:
                  anyOf:
                  - type: integer
                  - type: string
                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                  x-kubernetes-int-or-string: true
                description: quota is for all the namespaces of a tenant on one cluster
                  together. Its keys are those of a ResourceQuota.
                maxProperties: 32
                type: object
                x-kubernetes-validations:
                - message: a key is one of a ResourceQuota, such as requests.cpu,
                    limits.memory, pods or count/jobs.batch
                  rule: self.all(k, k.contains('/') || k.startsWith('requests.hugepages-')
                    || k.startsWith('hugepages-') || k in ['cpu', 'memory', 'ephemeral-storage',
                    'requests.cpu', 'requests.memory', 'requests.storage', 'requests.ephemeral-storage',
                    'limits.cpu', 'limits.memory', 'limits.ephemeral-storage', 'pods',
                    'services', 'services.nodeports', 'services.loadbalancers', 'replicationcontrollers',
                    'secrets', 'configmaps', 'persistentvolumeclaims'])
                - message: an amount cannot be negative
                  rule: 'self.all(k, type(self[k]) == int ? self[k] >= 0 : !self[k].startsWith(''-''))'
              rules:
                description: rules say what may run and be exposed in the namespaces.
                  They bind everyone who writes there.
                properties:
                  action:
                    description: action is Deny, or Warn to let the request through.
                      Unset is Deny.
                    enum:
                    - Deny
                    - Warn
                    type: string
                  externalIPs:
                    description: externalIPs are CIDRs for a Service's spec.externalIPs.
                    items:
                      format: cidr
                      maxLength: 43
                      pattern: ^((0|[1-9][0-9]*)([.](0|[1-9][0-9]*)){3}|[0-9a-fA-F:]+)/(0|[1-9][0-9]*)$
                      type: string
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: set
                  hostnames:
                    description: hostnames are those of Ingresses and of Gateway API's
                      routes and listeners. A first * stands for one or more labels.
                    items:
                      maxLength: 253
                      type: string
                      x-kubernetes-validations:
                      - message: write a hostname in lower case, or one after *.,
                          as in *.blue.example.com
                        rule: self.matches('^([*][.])?[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: set
                  ingressClasses:
                    description: ingressClasses are for Ingresses, by their field
                      and by the older annotation.
                    items:
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                      type: string
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: set
                  nodeSelector:
                    additionalProperties:
                      description: LabelValue is the value of a label.
                      maxLength: 63
                      pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                      type: string
                    description: nodeSelector must be part of every pod's. It is filled
                      in where the cluster serves mutating policies.
                    maxProperties: 16
                    type: object
                    x-kubernetes-validations:
                    - message: a key is that of a label
                      rule: self.all(k, k.matches('^([a-z0-9][-a-z0-9.]*/)?[A-Za-z0-9][-A-Za-z0-9_.]{0,62}$'))
                  priorityClasses:
                    description: priorityClasses are those that a pod may name. It
                      may always name none, or the cluster's default.
                    items:
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                      type: string
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: set
                  registries:
                    description: registries start the names of images, by whole path
                      segments. Each begins with a host, as docker.io/library does.
                    items:
                      maxLength: 200
                      type: string
                      x-kubernetes-validations:
                      - message: 'write a host and any path, in lower case, with no
                          scheme, tag, * or final slash: registry.example.com/blue
                          or docker.io/library'
                        rule: self.matches('^(localhost(:[0-9]+)?|[a-z0-9-]+([.][a-z0-9-]+)+(:[0-9]+)?|[a-z0-9-]+:[0-9]+)(/[a-z0-9]+([-._]+[a-z0-9]+)*)*$')
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: set
                  runtimeClasses:
                    description: runtimeClasses are those that a pod may name. It
                      may always name none.
                    items:
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                      type: string
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: set
                  serviceTypes:
                    description: serviceTypes are ClusterIP, NodePort, LoadBalancer
                      and ExternalName.
                    items:
                      enum:
                      - ClusterIP
                      - NodePort
                      - LoadBalancer
                      - ExternalName
                      type: string
                    maxItems: 4
                    type: array
                    x-kubernetes-list-type: set
                  storageClasses:
                    description: storageClasses are for claims and claim templates.
                      One that names none has the cluster's default.
                    items:
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                      type: string
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: set
                  tolerations:
                    description: tolerations are the keys that a pod may tolerate,
                      besides those that Kubernetes adds.
                    items:
                      maxLength: 317
                      pattern: ^([a-z0-9][-a-z0-9.]*/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                      type: string
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: set
                type: object
            type: object
            x-kubernetes-validations:
            - message: namespaces has more entries than maxNamespaces allows
              rule: '!has(self.maxNamespaces) || !has(self.namespaces) || size(self.namespaces)
                <= self.maxNamespaces'
          status:
            default:
              observedGeneration: 0
            description: TenantStatus adds the tenant's namespaces to what every owner
              reports.
            properties:
              approvals:
                description: approvals are what tenure approve can let go ahead.
                items:
                  description: Approval is something that waits for tenure approve.
                  properties:
                    description:
                      description: description says what would go ahead.
                      type: string
                    id:
                      description: id is never used twice.
                      type: string
                    removals:
                      description: removals is how many deletions it allows. It is
                        absent for a stage.
                      format: int32
                      type: integer
                  required:
                  - description
                  - id
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              charts:
                description: charts are a Placement's, once they are fetched.
                items:
                  description: ChartStatus says which content a release's newest revision
                    has.
                  properties:
                    chart:
                      description: chart is the chart's name.
                      type: string
                    digest:
                      description: digest is what spec.charts[].digest would pin.
                      type: string
                    name:
                      description: name is the release's.
                      type: string
                    version:
                      description: version is the chart's.
                      type: string
                  required:
                  - chart
                  - digest
                  - name
                  - version
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              clusters:
                description: clusters has the totals of each cluster. Of more than
                  250, it has those with problems or unsynced objects first.
                items:
                  description: ClusterSummary counts the objects of one cluster.
                  properties:
                    desired:
                      description: desired is how many objects are declared.
                      format: int32
                      type: integer
                    healthy:
                      description: healthy is how many of those are healthy.
                      format: int32
                      type: integer
                    name:
                      description: name is the cluster's.
                      type: string
                    problems:
                      description: problems is how many problems there are, listed
                        or not.
                      format: int32
                      type: integer
                    revision:
                      description: revision is the one that the cluster has. It is
                        present while that is not the owner's newest.
                      type: string
                    synced:
                      description: synced is how many of them are as declared.
                      format: int32
                      type: integer
                  required:
                  - desired
                  - name
                  - problems
                  - synced
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              conditions:
                description: conditions are Ready, Reconciling, Stalled, Degraded
                  and Healthy.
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
              effective:
                description: effective is what the spec and the class last came to,
                  less objects, overrides and policy. It holds while the class is
                  missing.
                properties:
                  allowedNamespaceLabels:
                    description: |-
                      allowedNamespaceLabels are the keys of the labels and annotations that owners may set on a
                      namespace. A final * matches any ending. Empty is none.
                    items:
                      maxLength: 317
                      pattern: ^([-A-Za-z0-9_./]+\*?|\*)$
                      type: string
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: set
                    x-kubernetes-validations:
                    - message: owners can never set tenure.dev/* or pod-security keys
                      rule: self.all(k, !k.startsWith('tenure.dev/') && !k.startsWith('pod-security.kubernetes.io/'))
                  clusters:
                    description: clusters are where the tenant exists. A selector
                      matches members only. Unset is the hub alone.
                    properties:
                      names:
                        description: names match whole. Empty matches nothing.
                        items:
                          description: DNSLabel is the name of a namespace, cluster
                            or tenant.
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        maxItems: 5000
                        type: array
                        x-kubernetes-list-type: atomic
                      selector:
                        description: selector matches labels. Empty matches everything;
                          unset matches nothing.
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
                            description: matchLabels must all be present with these
                              values.
                            maxProperties: 32
                            type: object
                        type: object
                        x-kubernetes-map-type: atomic
                    type: object
                    x-kubernetes-validations:
                    - message: 'give selector or names; selector: {} matches everything'
                      rule: has(self.selector) || has(self.names)
                  cordoned:
                    description: cordoned gives the owners the role view instead of
                      theirs, and no new namespaces.
                    type: boolean
                  maxNamespaces:
                    description: maxNamespaces is for each cluster, and counts the
                      declared ones. Unset is no limit.
                    format: int32
                    minimum: 0
                    type: integer
                  namespaceMetadata:
                    description: namespaceMetadata is kept on each namespace.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: annotations cannot be changed by owners.
                        maxProperties: 32
                        type: object
                        x-kubernetes-validations:
                        - message: tenure.dev/* is Tenure's own
                          rule: self.all(k, !k.startsWith('tenure.dev/'))
                      labels:
                        additionalProperties:
                          description: LabelValue is the value of a label.
                          maxLength: 63
                          pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                          type: string
                        description: labels cannot be changed by owners.
                        maxProperties: 32
                        type: object
                        x-kubernetes-validations:
                        - message: tenure.dev/* is Tenure's own
                          rule: self.all(k, !k.startsWith('tenure.dev/'))
                    type: object
                  namespacePrefix:
                    description: |-
                      namespacePrefix starts the name of each namespace that an owner makes.
                      Unset is the tenant's name and a dash; empty is none.
                    maxLength: 62
                    pattern: ^([a-z0-9][-a-z0-9]*)?$
                    type: string
                  objects:
                    description: objects go into each namespace, before the owners
                      get their roles there.
                    items:
                      description: |-
                        Manifest is a Kubernetes object of any kind. Strings in it may hold $[[ CEL ]] expressions.

                        Raw is the whole object and is all that is serialised. The other fields give the schema its
                        checks, and are filled in on reading.
                      properties:
                        apiVersion:
                          description: apiVersion is never templated.
                          maxLength: 317
                          pattern: ^([a-z0-9][-a-z0-9.]*/)?[a-z][-a-z0-9]*$
                          type: string
                        kind:
                          description: kind is never templated.
                          maxLength: 63
                          pattern: ^[A-Za-z][-A-Za-z0-9]*$
                          type: string
                        metadata:
                          description: metadata names the object. Fields that a server
                            sets are dropped.
                          properties:
                            annotations:
                              additionalProperties:
                                type: string
                              description: annotations are the object's annotations.
                              type: object
                            labels:
                              additionalProperties:
                                type: string
                              description: labels are the object's labels. Quote values
                                that look like numbers or booleans.
                              type: object
                            name:
                              description: name is the object's name.
                              maxLength: 1024
                              minLength: 1
                              type: string
                            namespace:
                              description: namespace is used only when the owner has
                                no namespace targets.
                              maxLength: 1024
                              type: string
                          required:
                          - name
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      required:
                      - apiVersion
                      - kind
                      - metadata
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    maxItems: 500
                    type: array
                    x-kubernetes-list-type: atomic
                  overrides:
                    description: overrides apply in order to objects. One with object.kind
                      Namespace patches namespaceMetadata.
                    items:
                      description: Override changes the objects that pass all its
                        filters. An unset filter passes everything.
                      properties:
                        clusters:
                          description: clusters filters by the cluster that the object
                            goes to. A selector matches members only.
                          properties:
                            names:
                              description: names match whole. Empty matches nothing.
                              items:
                                description: DNSLabel is the name of a namespace,
                                  cluster or tenant.
                                maxLength: 63
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                type: string
                              maxItems: 5000
                              type: array
                              x-kubernetes-list-type: atomic
                            selector:
                              description: selector matches labels. Empty matches
                                everything; unset matches nothing.
                              properties:
                                matchExpressions:
                                  description: matchExpressions must all hold.
                                  items:
                                    description: LabelRequirement relates a label
                                      to values.
                                    properties:
                                      key:
                                        description: key is the label's key.
                                        maxLength: 317
                                        pattern: ^([a-z0-9][-a-z0-9.]*/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                                        type: string
                                      operator:
                                        description: operator is In, NotIn, Exists
                                          or DoesNotExist.
                                        enum:
                                        - In
                                        - NotIn
                                        - Exists
                                        - DoesNotExist
                                        type: string
                                      values:
                                        description: values are for In and NotIn.
                                        items:
                                          description: LabelValue is the value of
                                            a label.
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
                                    - message: In and NotIn need values; Exists and
                                        DoesNotExist take none
                                      rule: (self.operator in ['In', 'NotIn']) ==
                                        (has(self.values) && size(self.values) > 0)
                                  maxItems: 32
                                  type: array
                                  x-kubernetes-list-type: atomic
                                matchLabels:
                                  additionalProperties:
                                    description: LabelValue is the value of a label.
                                    maxLength: 63
                                    pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                                    type: string
                                  description: matchLabels must all be present with
                                    these values.
                                  maxProperties: 32
                                  type: object
                              type: object
                              x-kubernetes-map-type: atomic
                          type: object
                          x-kubernetes-validations:
                          - message: 'give selector or names; selector: {} matches
                              everything'
                            rule: has(self.selector) || has(self.names)
                        namespaces:
                          description: namespaces filters by the namespace that the
                            object goes to.
                          properties:
                            names:
                              description: names match whole. Empty matches nothing.
                              items:
                                description: DNSLabel is the name of a namespace,
                                  cluster or tenant.
                                maxLength: 63
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                type: string
                              maxItems: 5000
                              type: array
                              x-kubernetes-list-type: atomic
                            selector:
                              description: selector matches labels. Empty matches
                                everything; unset matches nothing.
                              properties:
                                matchExpressions:
                                  description: matchExpressions must all hold.
                                  items:
                                    description: LabelRequirement relates a label
                                      to values.
                                    properties:
                                      key:
                                        description: key is the label's key.
                                        maxLength: 317
                                        pattern: ^([a-z0-9][-a-z0-9.]*/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                                        type: string
                                      operator:
                                        description: operator is In, NotIn, Exists
                                          or DoesNotExist.
                                        enum:
                                        - In
                                        - NotIn
                                        - Exists
                                        - DoesNotExist
                                        type: string
                                      values:
                                        description: values are for In and NotIn.
                                        items:
                                          description: LabelValue is the value of
                                            a label.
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
                                    - message: In and NotIn need values; Exists and
                                        DoesNotExist take none
                                      rule: (self.operator in ['In', 'NotIn']) ==
                                        (has(self.values) && size(self.values) > 0)
                                  maxItems: 32
                                  type: array
                                  x-kubernetes-list-type: atomic
                                matchLabels:
                                  additionalProperties:
                                    description: LabelValue is the value of a label.
                                    maxLength: 63
                                    pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                                    type: string
                                  description: matchLabels must all be present with
                                    these values.
                                  maxProperties: 32
                                  type: object
                              type: object
                              x-kubernetes-map-type: atomic
                          type: object
                          x-kubernetes-validations:
                          - message: 'give selector or names; selector: {} matches
                              everything'
                            rule: has(self.selector) || has(self.names)
                        object:
                          description: object filters by kind and name.
                          properties:
                            kind:
                              description: kind is the object's kind.
                              maxLength: 63
                              type: string
                            name:
                              description: name is the object's name as it is placed.
                              maxLength: 253
                              type: string
                          type: object
                        patch:
                          description: patch is a JSON Patch, applied after expressions.
                            Its values may hold expressions.
                          items:
                            description: PatchOperation is one operation of a JSON
                              Patch (RFC 6902).
                            properties:
                              from:
                                description: from is what move and copy read, written
                                  as path is.
                                maxLength: 512
                                pattern: ^(/|[-_$a-zA-Z0-9]+([.\[]|$)|\[")
                                type: string
                              op:
                                description: op is the operation.
                                enum:
                                - add
                                - remove
                                - replace
                                - move
                                - copy
                                - test
                                type: string
                              path:
                                description: path is a JSON Pointer, such as /data/key,
                                  or a path such as spec.containers[name=app].image.
                                maxLength: 512
                                pattern: ^(/|[-_$a-zA-Z0-9]+([.\[]|$)|\[")
                                type: string
                              value:
                                description: value is what add, replace and test use.
                                x-kubernetes-preserve-unknown-fields: true
                            required:
                            - op
                            - path
                            type: object
                            x-kubernetes-validations:
                            - message: move and copy need from, and no other operation
                                takes it
                              rule: (self.op in ['move', 'copy']) == has(self.from)
                          maxItems: 64
                          type: array
                          x-kubernetes-list-type: atomic
                        policy:
                          description: policy replaces the fields that it sets.
                          properties:
                            authoritative:
                              description: |-
                                authoritative lists paths at and below which an object holds only what is declared.
                                In an override, empty clears the list.
                              items:
                                description: |-
                                  Path names fields: spec.replicas, metadata.labels["app.kubernetes.io/name"],
                                  spec.containers[name=app].image, spec.ports[*].port.
                                maxLength: 512
                                pattern: ^([-_$a-zA-Z0-9]+|\["([^"\\]|\\.)*"\])(\.[-_$a-zA-Z0-9]+|\[("([^"\\]|\\.)*"|\*|[-_$a-zA-Z0-9]+=("([^"\\]|\\.)*"|[^\]",]+)(,[-_$a-zA-Z0-9]+=("([^"\\]|\\.)*"|[^\]",]+))*)\])*$
                                type: string
                              maxItems: 64
                              type: array
                              x-kubernetes-list-type: atomic
                            coOwnership:
                              description: |-
                                coOwnership allows taking over an object that has owner references or that Helm, Flux or
                                Argo CD tracks. It never lets two Tenure owners share an object. Default false.
                              type: boolean
                            compare:
                              description: |-
                                compare is Managed (declared and authoritative fields) or Full (also what others added
                                outside metadata). Unset is Full for deciding IfNoDiff and Managed otherwise.
                              enum:
                              - Managed
                              - Full
                              type: string
                            exempt:
                              description: exempt lists who else may write the objects.
                                In an override, empty clears the list.
                              items:
                                description: Subject is a user, group or service account,
                                  written as in a RoleBinding.
                                properties:
                                  apiGroup:
                                    description: apiGroup has no effect. It lets a
                                      subject be pasted from a RoleBinding.
                                    enum:
                                    - ""
                                    - rbac.authorization.k8s.io
                                    type: string
                                  kind:
                                    description: kind is User, Group or ServiceAccount
                                      or, in policy.exempt, OwnServiceAccounts.
                                    enum:
                                    - User
                                    - Group
                                    - ServiceAccount
                                    - OwnServiceAccounts
                                    type: string
                                  name:
                                    description: name is the subject's name.
                                    maxLength: 512
                                    minLength: 1
                                    type: string
                                  namespace:
                                    description: namespace is the namespace of a ServiceAccount.
                                    maxLength: 63
                                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                    type: string
                                required:
                                - kind
                                type: object
                                x-kubernetes-validations:
                                - message: a ServiceAccount needs a namespace, and
                                    a User or Group has none
                                  rule: (self.kind == 'ServiceAccount') == has(self.__namespace__)
                                - fieldPath: .name
                                  message: give a name, except for OwnServiceAccounts
                                  rule: (self.kind == 'OwnServiceAccounts') != has(self.name)
                              maxItems: 32
                              type: array
                              x-kubernetes-list-type: atomic
                            health:
                              description: health says when objects of other kinds
                                are healthy. In an override, empty clears the list.
                              items:
                                description: |-
                                  HealthCheck says when the objects of one kind are healthy. Its expressions are CEL, and see the object
                                  as self, and its parts as metadata, spec and status.
                                properties:
                                  apiVersion:
                                    description: apiVersion is the kind's. The check
                                      holds for every version of its group.
                                    maxLength: 317
                                    pattern: ^([a-z0-9][-a-z0-9.]*/)?[a-z][-a-z0-9]*$
                                    type: string
                                  failed:
                                    description: failed is true for an object that
                                      has failed. It is asked first.
                                    maxLength: 2048
                                    type: string
                                  kind:
                                    description: kind is the objects'.
                                    maxLength: 63
                                    pattern: ^[A-Za-z][-A-Za-z0-9]*$
                                    type: string
                                  ready:
                                    description: ready is true for an object that
                                      is healthy. A field that is missing makes it
                                      false.
                                    maxLength: 2048
                                    minLength: 1
                                    type: string
                                required:
                                - apiVersion
                                - kind
                                - ready
                                type: object
                              maxItems: 32
                              type: array
                              x-kubernetes-list-type: atomic
                            ignore:
                              description: |-
                                ignore lists paths that are set at creation and then left to others.
                                In an override, empty clears the list.
                              items:
                                description: |-
                                  Path names fields: spec.replicas, metadata.labels["app.kubernetes.io/name"],
                                  spec.containers[name=app].image, spec.ports[*].port.
                                maxLength: 512
                                pattern: ^([-_$a-zA-Z0-9]+|\["([^"\\]|\\.)*"\])(\.[-_$a-zA-Z0-9]+|\[("([^"\\]|\\.)*"|\*|[-_$a-zA-Z0-9]+=("([^"\\]|\\.)*"|[^\]",]+)(,[-_$a-zA-Z0-9]+=("([^"\\]|\\.)*"|[^\]",]+))*)\])*$
                                type: string
                              maxItems: 64
                              type: array
                              x-kubernetes-list-type: atomic
                            maxRemovals:
                              description: |-
                                maxRemovals makes a change that would delete more objects than this delete none, until
                                tenure approve. Unset is no limit.
                              format: int32
                              minimum: 0
                              type: integer
                            mode:
                              description: mode is Enforce (default), or Report, which
                                compares and changes nothing.
                              enum:
                              - Enforce
                              - Report
                              type: string
                            onDrift:
                              description: onDrift is Repair (default), or Hold, which
                                leaves a changed object until its manifest changes.
                              enum:
                              - Repair
                              - Hold
                              type: string
                            onImmutable:
                              description: onImmutable is Report (default) or Recreate.
                              enum:
                              - Report
                              - Recreate
                              type: string
                            onRemove:
                              description: onRemove is DeleteCreated (default), Delete
                                or Release.
                              enum:
                              - DeleteCreated
                              - Delete
                              - Release
                              type: string
                            onUnsupported:
                              description: onUnsupported is Degrade (default), Skip
                                or Fail.
                              enum:
                              - Degrade
                              - Skip
                              - Fail
                              type: string
                            protect:
                              description: protect is Object (default), Fields or
                                None.
                              enum:
                              - Object
                              - Fields
                              - None
                              type: string
                            readiness:
                              description: readiness is Synced (default), or Healthy,
                                which makes Ready wait for health.
                              enum:
                              - Synced
                              - Healthy
                              type: string
                            takeover:
                              description: takeover is Never (default), IfNoDiff or
                                Always.
                              enum:
                              - Never
                              - IfNoDiff
                              - Always
                              type: string
                          type: object
                        skip:
                          description: skip true leaves the object out; false brings
                            back one that an earlier override skipped.
                          type: boolean
                        values:
                          description: values are merged into those of a Placement's
                            charts, by the release's name. They may hold expressions.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      type: object
                      x-kubernetes-validations:
                      - message: give patch, policy or skip, or values for a chart
                        rule: has(self.patch) || has(self.policy) || has(self.skip)
                          || has(self.values)
                      - message: values are for a whole release, so they take no object
                          filter
                        rule: '!has(self.values) || !has(self.object)'
                      - message: maxRemovals counts all of an owner's objects, so
                          an override cannot set it
                        rule: '!has(self.policy) || !has(self.policy.maxRemovals)'
                    maxItems: 100
                    type: array
                    x-kubernetes-list-type: atomic
                  ownerRoles:
                    description: ownerRoles are the ClusterRoles that owners get in
                      each namespace. Unset is admin.
                    items:
                      maxLength: 200
                      pattern: ^[^/%]+$
                      type: string
                    maxItems: 16
                    type: array
                    x-kubernetes-list-type: set
                  policy:
                    description: |-
                      policy is for objects. Here the defaults are takeover Always, coOwnership true,
                      onImmutable Recreate, and authoritative outside metadata.
                    properties:
                      authoritative:
                        description: |-
                          authoritative lists paths at and below which an object holds only what is declared.
                          In an override, empty clears the list.
                        items:
                          description: |-
                            Path names fields: spec.replicas, metadata.labels["app.kubernetes.io/name"],
                            spec.containers[name=app].image, spec.ports[*].port.
                          maxLength: 512
                          pattern: ^([-_$a-zA-Z0-9]+|\["([^"\\]|\\.)*"\])(\.[-_$a-zA-Z0-9]+|\[("([^"\\]|\\.)*"|\*|[-_$a-zA-Z0-9]+=("([^"\\]|\\.)*"|[^\]",]+)(,[-_$a-zA-Z0-9]+=("([^"\\]|\\.)*"|[^\]",]+))*)\])*$
                          type: string
                        maxItems: 64
                        type: array
                        x-kubernetes-list-type: atomic
                      coOwnership:
                        description: |-
                          coOwnership allows taking over an object that has owner references or that Helm, Flux or
                          Argo CD tracks. It never lets two Tenure owners share an object. Default false.
                        type: boolean
                      compare:
                        description: |-
                          compare is Managed (declared and authoritative fields) or Full (also what others added
                          outside metadata). Unset is Full for deciding IfNoDiff and Managed otherwise.
                        enum:
                        - Managed
                        - Full
                        type: string
                      exempt:
                        description: exempt lists who else may write the objects.
                          In an override, empty clears the list.
                        items:
                          description: Subject is a user, group or service account,
                            written as in a RoleBinding.
                          properties:
                            apiGroup:
                              description: apiGroup has no effect. It lets a subject
                                be pasted from a RoleBinding.
                              enum:
                              - ""
                              - rbac.authorization.k8s.io
                              type: string
                            kind:
                              description: kind is User, Group or ServiceAccount or,
                                in policy.exempt, OwnServiceAccounts.
                              enum:
                              - User
                              - Group
                              - ServiceAccount
                              - OwnServiceAccounts
                              type: string
                            name:
                              description: name is the subject's name.
                              maxLength: 512
                              minLength: 1
                              type: string
                            namespace:
                              description: namespace is the namespace of a ServiceAccount.
                              maxLength: 63
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                              type: string
                          required:
                          - kind
                          type: object
                          x-kubernetes-validations:
                          - message: a ServiceAccount needs a namespace, and a User
                              or Group has none
                            rule: (self.kind == 'ServiceAccount') == has(self.__namespace__)
                          - fieldPath: .name
                            message: give a name, except for OwnServiceAccounts
                            rule: (self.kind == 'OwnServiceAccounts') != has(self.name)
                        maxItems: 32
                        type: array
                        x-kubernetes-list-type: atomic
                      health:
                        description: health says when objects of other kinds are healthy.
                          In an override, empty clears the list.
                        items:
                          description: |-
                            HealthCheck says when the objects of one kind are healthy. Its expressions are CEL, and see the object
                            as self, and its parts as metadata, spec and status.
                          properties:
                            apiVersion:
                              description: apiVersion is the kind's. The check holds
                                for every version of its group.
                              maxLength: 317
                              pattern: ^([a-z0-9][-a-z0-9.]*/)?[a-z][-a-z0-9]*$
                              type: string
                            failed:
                              description: failed is true for an object that has failed.
                                It is asked first.
                              maxLength: 2048
                              type: string
                            kind:
                              description: kind is the objects'.
                              maxLength: 63
                              pattern: ^[A-Za-z][-A-Za-z0-9]*$
                              type: string
                            ready:
                              description: ready is true for an object that is healthy.
                                A field that is missing makes it false.
                              maxLength: 2048
                              minLength: 1
                              type: string
                          required:
                          - apiVersion
                          - kind
                          - ready
                          type: object
                        maxItems: 32
                        type: array
                        x-kubernetes-list-type: atomic
                      ignore:
                        description: |-
                          ignore lists paths that are set at creation and then left to others.
                          In an override, empty clears the list.
                        items:
                          description: |-
                            Path names fields: spec.replicas, metadata.labels["app.kubernetes.io/name"],
                            spec.containers[name=app].image, spec.ports[*].port.
                          maxLength: 512
                          pattern: ^([-_$a-zA-Z0-9]+|\["([^"\\]|\\.)*"\])(\.[-_$a-zA-Z0-9]+|\[("([^"\\]|\\.)*"|\*|[-_$a-zA-Z0-9]+=("([^"\\]|\\.)*"|[^\]",]+)(,[-_$a-zA-Z0-9]+=("([^"\\]|\\.)*"|[^\]",]+))*)\])*$
                          type: string
                        maxItems: 64
                        type: array
                        x-kubernetes-list-type: atomic
                      maxRemovals:
                        description: |-
                          maxRemovals makes a change that would delete more objects than this delete none, until
                          tenure approve. Unset is no limit.
                        format: int32
                        minimum: 0
                        type: integer
                      mode:
                        description: mode is Enforce (default), or Report, which compares
                          and changes nothing.
                        enum:
                        - Enforce
                        - Report
                        type: string
                      onDrift:
                        description: onDrift is Repair (default), or Hold, which leaves
                          a changed object until its manifest changes.
                        enum:
                        - Repair
                        - Hold
                        type: string
                      onImmutable:
                        description: onImmutable is Report (default) or Recreate.
                        enum:
                        - Report
                        - Recreate
                        type: string
                      onRemove:
                        description: onRemove is DeleteCreated (default), Delete or
                          Release.
                        enum:
                        - DeleteCreated
                        - Delete
                        - Release
                        type: string
                      onUnsupported:
                        description: onUnsupported is Degrade (default), Skip or Fail.
                        enum:
                        - Degrade
                        - Skip
                        - Fail
                        type: string
                      protect:
                        description: protect is Object (default), Fields or None.
                        enum:
                        - Object
                        - Fields
                        - None
                        type: string
                      readiness:
                        description: readiness is Synced (default), or Healthy, which
                          makes Ready wait for health.
                        enum:
                        - Synced
                        - Healthy
                        type: string
                      takeover:
                        description: takeover is Never (default), IfNoDiff or Always.
                        enum:
                        - Never
                        - IfNoDiff
                        - Always
                        type: string
                    type: object
                  quota:
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
                    description: quota is for all the namespaces of a tenant on one
                      cluster together. Its keys are those of a ResourceQuota.
                    maxProperties: 32
                    type: object
                    x-kubernetes-validations:
                    - message: a key is one of a ResourceQuota, such as requests.cpu,
                        limits.memory, pods or count/jobs.batch
                      rule: self.all(k, k.contains('/') || k.startsWith('requests.hugepages-')
                        || k.startsWith('hugepages-') || k in ['cpu', 'memory', 'ephemeral-storage',
                        'requests.cpu', 'requests.memory', 'requests.storage', 'requests.ephemeral-storage',
                        'limits.cpu', 'limits.memory', 'limits.ephemeral-storage',
                        'pods', 'services', 'services.nodeports', 'services.loadbalancers',
                        'replicationcontrollers', 'secrets', 'configmaps', 'persistentvolumeclaims'])
                    - message: an amount cannot be negative
                      rule: 'self.all(k, type(self[k]) == int ? self[k] >= 0 : !self[k].startsWith(''-''))'
                  rules:
                    description: rules say what may run and be exposed in the namespaces.
                      They bind everyone who writes there.
                    properties:
                      action:
                        description: action is Deny, or Warn to let the request through.
                          Unset is Deny.
                        enum:
                        - Deny
                        - Warn
                        type: string
                      externalIPs:
                        description: externalIPs are CIDRs for a Service's spec.externalIPs.
                        items:
                          format: cidr
                          maxLength: 43
                          pattern: ^((0|[1-9][0-9]*)([.](0|[1-9][0-9]*)){3}|[0-9a-fA-F:]+)/(0|[1-9][0-9]*)$
                          type: string
                        maxItems: 32
                        type: array
                        x-kubernetes-list-type: set
                      hostnames:
                        description: hostnames are those of Ingresses and of Gateway
                          API's routes and listeners. A first * stands for one or
                          more labels.
                        items:
                          maxLength: 253
                          type: string
                          x-kubernetes-validations:
                          - message: write a hostname in lower case, or one after
                              *., as in *.blue.example.com
                            rule: self.matches('^([*][.])?[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')
                        maxItems: 64
                        type: array
                        x-kubernetes-list-type: set
                      ingressClasses:
                        description: ingressClasses are for Ingresses, by their field
                          and by the older annotation.
                        items:
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                          type: string
                        maxItems: 32
                        type: array
                        x-kubernetes-list-type: set
                      nodeSelector:
                        additionalProperties:
                          description: LabelValue is the value of a label.
                          maxLength: 63
                          pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                          type: string
                        description: nodeSelector must be part of every pod's. It
                          is filled in where the cluster serves mutating policies.
                        maxProperties: 16
                        type: object
                        x-kubernetes-validations:
                        - message: a key is that of a label
                          rule: self.all(k, k.matches('^([a-z0-9][-a-z0-9.]*/)?[A-Za-z0-9][-A-Za-z0-9_.]{0,62}$'))
                      priorityClasses:
                        description: priorityClasses are those that a pod may name.
                          It may always name none, or the cluster's default.
                        items:
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                          type: string
                        maxItems: 32
                        type: array
                        x-kubernetes-list-type: set
                      registries:
                        description: registries start the names of images, by whole
                          path segments. Each begins with a host, as docker.io/library
                          does.
                        items:
                          maxLength: 200
                          type: string
                          x-kubernetes-validations:
                          - message: 'write a host and any path, in lower case, with
                              no scheme, tag, * or final slash: registry.example.com/blue
                              or docker.io/library'
                            rule: self.matches('^(localhost(:[0-9]+)?|[a-z0-9-]+([.][a-z0-9-]+)+(:[0-9]+)?|[a-z0-9-]+:[0-9]+)(/[a-z0-9]+([-._]+[a-z0-9]+)*)*$')
                        maxItems: 64
                        type: array
                        x-kubernetes-list-type: set
                      runtimeClasses:
                        description: runtimeClasses are those that a pod may name.
                          It may always name none.
                        items:
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                          type: string
                        maxItems: 32
                        type: array
                        x-kubernetes-list-type: set
                      serviceTypes:
                        description: serviceTypes are ClusterIP, NodePort, LoadBalancer
                          and ExternalName.
                        items:
                          enum:
                          - ClusterIP
                          - NodePort
                          - LoadBalancer
                          - ExternalName
                          type: string
                        maxItems: 4
                        type: array
                        x-kubernetes-list-type: set
                      storageClasses:
                        description: storageClasses are for claims and claim templates.
                          One that names none has the cluster's default.
                        items:
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                          type: string
                        maxItems: 32
                        type: array
                        x-kubernetes-list-type: set
                      tolerations:
                        description: tolerations are the keys that a pod may tolerate,
                          besides those that Kubernetes adds.
                        items:
                          maxLength: 317
                          pattern: ^([a-z0-9][-a-z0-9.]*/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                          type: string
                        maxItems: 32
                        type: array
                        x-kubernetes-list-type: set
                    type: object
                type: object
              history:
                description: history has the finished revisions, oldest first.
                items:
                  description: FinishedRevision is one that has reached every cluster.
                  properties:
                    approvedBy:
                      description: 'approvedBy has "STAGE: USER" for each manual stage.'
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    changes:
                      description: changes are the first 10 differences from the entry
                        before. They name fields, and give no values.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    finishedAt:
                      description: finishedAt is when it passed its last stage, or
                        with no stages when it went out.
                      format: date-time
                      type: string
                    number:
                      description: number is what tenure rollback --to takes.
                      format: int64
                      type: integer
                    revision:
                      description: revision identifies the spec together with its
                        sources.
                      type: string
                    rolledBackTo:
                      description: rolledBackTo is set if a rollback put it back,
                        to the number that was asked for.
                      format: int64
                      type: integer
                  required:
                  - finishedAt
                  - number
                  - revision
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              inventory:
                description: inventory says where to look for this owner's objects.
                  It is recorded before the first write.
                items:
                  description: ClusterInventory lists the kinds that an owner has
                    placed on a cluster.
                  properties:
                    cluster:
                      description: cluster is the cluster's name.
                      type: string
                    kinds:
                      description: kinds are written Kind.group.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: set
                    ran:
                      description: |-
                        ran has a hash for each Job that has run, or that will be deleted when it has, so that it does not run again.
                        The hash of one that failed ends in "!".
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                  required:
                  - cluster
                  - kinds
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              leaving:
                description: leaving are no longer picked, and keep their objects
                  until enough picked clusters are healthy.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              namespaceCount:
                description: namespaceCount is the total over all clusters.
                format: int32
                type: integer
              namespaces:
                description: namespaces are those of each cluster.
                items:
                  description: ClusterNamespaces are a tenant's namespaces on one
                    cluster.
                  properties:
                    cluster:
                      description: cluster is the cluster's name.
                      type: string
                    count:
                      description: count is how many there are.
                      format: int32
                      type: integer
                    names:
                      description: names are the first 100.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                  required:
                  - cluster
                  - count
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - cluster
                x-kubernetes-list-type: map
              observedGeneration:
                description: observedGeneration is the generation that this status
                  describes; 0 until Tenure has seen one.
                format: int64
                type: integer
              pickReasons:
                description: pickReasons say why each cluster was or was not picked.
                items:
                  description: PickReason says why some clusters were or were not
                    picked.
                  properties:
                    clusters:
                      description: clusters are their names.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    picked:
                      description: picked is true for clusters in status.picked.
                      type: boolean
                    reason:
                      description: reason is the same for all of them.
                      type: string
                  required:
                  - clusters
                  - picked
                  - reason
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              pickRules:
                description: pickRules is a hash of the spreadBy, require and prefer
                  that they were chosen by.
                type: string
              picked:
                description: picked are the clusters that targets.clusters.pick has
                  chosen.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              problems:
                description: problems are at most 100, shared evenly between the clusters,
                  in a stable order.
                items:
                  description: Problem is an object that is not in sync, or a fault
                    that concerns many.
                  properties:
                    apiVersion:
                      description: apiVersion is the object's.
                      type: string
                    cluster:
                      description: cluster is where the problem is. Unset, it is in
                        the owner itself.
                      type: string
                    diffs:
                      description: diffs are the first 10 fields that differ.
                      items:
                        description: Diff is one field that differs. Values are cut
                          to the 120 characters around the difference, and a Secret's
                          are hidden.
                        properties:
                          have:
                            description: have is the live value. It is absent when
                              the field does not exist.
                            type: string
                          path:
                            description: path names the field.
                            type: string
                          want:
                            description: want is the declared value. It is absent
                              when the field should not exist.
                            type: string
                        required:
                        - path
                        type: object
                      type: array
                      x-kubernetes-list-type: atomic
                    firstSeen:
                      description: firstSeen is when the object first had this reason.
                      format: date-time
                      type: string
                    kind:
                      description: kind is the object's.
                      type: string
                    message:
                      description: message says what happened and what to do.
                      type: string
                    name:
                      description: name is the object's.
                      type: string
                    namespace:
                      description: namespace is the object's.
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration is the object's generation, 0 if its kind has none.
                        It is absent when the object does not exist.
                      format: int64
                      type: integer
                    reason:
                      description: reason is the sort of problem.
                      type: string
                  required:
                  - firstSeen
                  - message
                  - reason
                  type: object
                maxItems: 100
                type: array
                x-kubernetes-list-type: atomic
              replacedBy:
                description: |-
                  replacedBy names the owners that replace this one, directly or through others. It outlasts them,
                  so that a chain of renames holds when one in the middle is deleted.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: set
              revision:
                description: revision identifies the spec together with its sources.
                type: string
              rollback:
                description: rollback is present while an earlier revision stands
                  in for the spec.
                properties:
                  by:
                    description: by is who asked for it.
                    type: string
                  cause:
                    description: 'cause is set if a stage failed under onFailure:
                      Rollback.'
                    type: string
                  from:
                    description: from is the revision that it stands in for.
                    type: string
                  generation:
                    description: generation is the last in which the spec came to
                      that revision.
                    format: int64
                    type: integer
                  number:
                    description: number is that of the revision in status.history,
                      if it is there.
                    format: int64
                    type: integer
                  revision:
                    description: revision is the one that was put back.
                    type: string
                required:
                - generation
                - revision
                type: object
              rollbackRequest:
                description: rollbackRequest is the ID of the last request of tenure
                  rollback that was seen.
                type: string
              rollout:
                description: rollout is present if the owner has stages.
                properties:
                  finishedRevision:
                    description: finishedRevision is the last one that passed every
                      stage.
                    type: string
                  number:
                    description: number counts rollouts, so that an approval never
                      carries over to a later one.
                    format: int64
                    type: integer
                  revision:
                    description: revision identifies the newest spec together with
                      its sources.
                    type: string
                  stages:
                    description: stages are in order.
                    items:
                      description: StageStatus is the state of one stage.
                      properties:
                        approvedBy:
                          description: approvedBy is who let the revision into a manual
                            stage.
                          type: string
                        clusters:
                          description: clusters is how many targeted clusters it has.
                          format: int32
                          type: integer
                        healthySince:
                          description: healthySince is when the soak began.
                          format: date-time
                          type: string
                        held:
                          description: held are the clusters that maxUnavailable keeps
                            to an earlier revision.
                          items:
                            description: HeldClusters wait for their turn within a
                              stage.
                            properties:
                              clusters:
                                description: clusters are their names.
                                items:
                                  type: string
                                type: array
                                x-kubernetes-list-type: atomic
                              revision:
                                description: revision is what they are kept to. It
                                  is absent if they have none yet.
                                type: string
                            required:
                            - clusters
                            type: object
                          type: array
                          x-kubernetes-list-type: atomic
                        message:
                          description: message says what the stage waits for.
                          type: string
                        name:
                          description: name is the stage's.
                          type: string
                        progressingSince:
                          description: progressingSince is when its deadline began
                            to run.
                          format: date-time
                          type: string
                        revision:
                          description: revision is what its clusters are kept to.
                            It is absent until a first one has entered.
                          type: string
                        state:
                          description: state is Waiting, AwaitingApproval, Progressing,
                            Failed, Soaking or Done.
                          type: string
                      required:
                      - clusters
                      - name
                      - state
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                required:
                - number
                - revision
                - stages
                type: object
              summary:
                description: summary has the totals over all clusters.
                properties:
                  desired:
                    description: desired is how many objects are declared.
                    format: int32
                    type: integer
                  healthy:
                    description: healthy is how many of those are healthy.
                    format: int32
                    type: integer
                  problems:
                    description: problems is how many problems there are, listed or
                      not.
                    format: int32
                    type: integer
                  synced:
                    description: synced is how many of them are as declared.
                    format: int32
                    type: integer
                required:
                - desired
                - problems
                - synced
                type: object
              usage:
                description: usage is how much of the quota is used on each cluster.
                items:
                  description: Usage adds up the namespaces of one cluster.
                  properties:
                    cluster:
                      description: cluster is the cluster's name.
                      type: string
                    used:
                      additionalProperties:
                        anyOf:
                        - type: integer
                        - type: string
                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                      description: used has the keys of the quota.
                      type: object
                  required:
                  - cluster
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - cluster
                x-kubernetes-list-type: map
              violations:
                description: violations are the first 100 objects that exist and that
                  the rules would refuse.
                items:
                  description: Violation is an object that breaks a rule.
                  properties:
                    cluster:
                      description: cluster is where it is.
                      type: string
                    kind:
                      description: kind is the object's.
                      type: string
                    message:
                      description: message is the refusal that it would get.
                      type: string
                    name:
                      description: name is the object's.
                      type: string
                    namespace:
                      description: namespace is the object's.
                      type: string
                  required:
                  - cluster
                  - kind
                  - message
                  - name
                  - namespace
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              warnings:
                description: warnings are about what is probably a mistake and stops
                  nothing, such as an override that matches no object.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: a tenant's name has at most 63 characters and no dots
          rule: size(self.metadata.name) <= 63 && !self.metadata.name.contains('.')
    served: true
    storage: true
    subresources:
      status: {}
