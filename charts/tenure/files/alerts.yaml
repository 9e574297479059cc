groups:
- name: tenure
  rules:
  - alert: TenureHasNoLeader
    expr: max by (name) (leader_election_master_status{job="tenure"}) == 0 or absent(leader_election_master_status{job="tenure"})
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: No Tenure controller is leading. The guard holds, but nothing is placed or repaired, and unlocks stay open.
  - alert: TenureMemberIsAway
    expr: sum by (state) (tenure_members{state!="Connected"}) > 0
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: '{{ $value }} members are {{ $labels.state }}. Run "tenure status".'
  - alert: TenureHasProblems
    expr: sum by (kind) (tenure_problems) > 0
    for: 1h
    labels: {severity: warning}
    annotations:
      summary: 'Owners of the kind {{ $labels.kind }} have {{ $value }} problems. Run "tenure status".'
  - alert: TenureKeepsRepairing
    expr: sum(increase(tenure_repairs_total[10m])) > 5
    for: 30m
    labels: {severity: warning}
    annotations:
      summary: Something keeps changing objects that Tenure owns. The owners' Events name them.
  - alert: TenureRequestsFail
    expr: sum(rate(tenure_requests_total{code=~"429|5.."}[5m])) / sum(rate(tenure_requests_total[5m])) > 0.1
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: API servers throttle or fail more than a tenth of Tenure's requests.
  - alert: TenurePanics
    expr: sum(increase(tenure_panics_total[1h])) > 0
    labels: {severity: warning}
    annotations:
      summary: Tenure hit a bug in an owner's work. That owner's status says so, and the log has the stack.
