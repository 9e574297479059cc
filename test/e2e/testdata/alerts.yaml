# For promtool test rules: each alert is silent in a healthy hour, and fires when its cause lasts.
rule_files: [../../../charts/tenure/files/alerts.yaml]
tests:
- name: healthy
  interval: 1m
  input_series:
  - {series: 'leader_election_master_status{job="tenure", name="tenure", pod="a"}', values: 1+0x90}
  - {series: 'leader_election_master_status{job="tenure", name="tenure", pod="b"}', values: 0+0x90}
  - {series: 'tenure_members{state="Connected"}', values: 3+0x90}
  - {series: 'tenure_problems{kind="Placement"}', values: 0+0x90}
  - {series: tenure_repairs_total, values: 4+0x90}
  - {series: tenure_panics_total, values: 0+0x90}
  - {series: 'tenure_requests_total{code="200"}', values: 0+100x90}
  - {series: 'tenure_requests_total{code="500"}', values: 0+1x90}
  promql_expr_test:
  - {expr: ALERTS, eval_time: 90m, exp_samples: []}
- name: all at once
  interval: 1m
  input_series:
  - {series: 'leader_election_master_status{job="tenure", name="tenure"}', values: 1+0x90}
  - {series: 'leader_election_master_status{job="tenure", name="tenure-blue"}', values: 0+0x90}
  - {series: 'tenure_members{state="Unreachable"}', values: 2+0x90}
  - {series: 'tenure_problems{kind="Placement"}', values: 1+0x90}
  - {series: tenure_repairs_total, values: 0+1x90}
  - {series: tenure_panics_total, values: 0+0x60 1+0x29}
  - {series: 'tenure_requests_total{code="200"}', values: 0+100x90}
  - {series: 'tenure_requests_total{code="429"}', values: 0+20x90}
  promql_expr_test:
  - expr: count by (alertname) (ALERTS{alertstate="firing"})
    eval_time: 90m
    exp_samples:
    - {labels: '{alertname="TenureHasNoLeader"}', value: 1}
    - {labels: '{alertname="TenureMemberIsAway"}', value: 1}
    - {labels: '{alertname="TenureHasProblems"}', value: 1}
    - {labels: '{alertname="TenureKeepsRepairing"}', value: 1}
    - {labels: '{alertname="TenureRequestsFail"}', value: 1}
    - {labels: '{alertname="TenurePanics"}', value: 1}
- name: nothing is scraped
  interval: 1m
  promql_expr_test:
  - expr: count by (alertname) (ALERTS{alertstate="firing"})
    eval_time: 10m
    exp_samples: [{labels: '{alertname="TenureHasNoLeader"}', value: 1}]
