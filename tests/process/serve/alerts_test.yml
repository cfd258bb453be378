# For `promtool test rules`.
rule_files: [../../../tools/telem/prometheus/alerts.yml]
evaluation_interval: 1m
group_eval_order: [telem-stalls, telem-ranks, telem-incomplete]

tests:
  - name: a job stalls once every rank is past its own limit
    interval: 1m
    input_series:
      - {series: 'telem_process_progress_age_seconds{job="t", group="ranks:3", instance="a", rank="0"}', values: 0+60x9}
      - {series: 'telem_process_progress_age_seconds{job="t", group="ranks:3", instance="a", rank="1"}', values: 0+60x9}
      - {series: 'telem_process_progress_age_seconds{job="t", group="ranks:3", instance="b", rank="2"}', values: 1+60x9}
      - {series: 'telem_process_stall_limit_seconds{job="t", group="ranks:3", instance="a", rank="0", span="step > all_reduce"}', values: 10+0x9}
      - {series: 'telem_process_stall_limit_seconds{job="t", group="ranks:3", instance="a", rank="1", span="step > all_reduce"}', values: 10+0x9}
      - {series: 'telem_process_stall_limit_seconds{job="t", group="ranks:3", instance="b", rank="2", span="evaluate"}', values: 300+0x9}
      # Another job, which moves, does not hide it.
      - {series: 'telem_process_progress_age_seconds{job="t", group="job:other", instance="a"}', values: 0+0x9}
      - {series: 'telem_process_stall_limit_seconds{job="t", group="job:other", instance="a", span="step"}', values: 10+0x9}
    alert_rule_test:
      - {eval_time: 5m, alertname: TelemJobStalled, exp_alerts: []}
      - eval_time: 6m
        alertname: TelemJobStalled
        exp_alerts:
          - exp_labels: {job: t, group: "ranks:3", severity: critical}
            exp_annotations:
              summary: ranks:3 has made no progress for 6m 0s
              description: "The fewest (1) stand in evaluate: rank 2 on b;"

  - name: ranks that wait for one that works, and ranks that are all between spans, raise no alarm
    interval: 1m
    input_series:
      - {series: 'telem_process_progress_age_seconds{group="job:waiting", rank="0"}', values: 1+0x30}
      - {series: 'telem_process_progress_age_seconds{group="job:waiting", rank="1"}', values: 0+60x30}
      - {series: 'telem_process_stall_limit_seconds{group="job:waiting", rank="0", span="evaluate"}', values: 10+0x30}
      - {series: 'telem_process_stall_limit_seconds{group="job:waiting", rank="1", span="barrier"}', values: 10+0x30}
      - {series: 'telem_process_progress_age_seconds{group="job:idle", rank="0"}', values: 0+60x30}
      - {series: 'telem_process_stall_limit_seconds{group="job:idle", rank="0"}', values: 10+0x30}
    alert_rule_test:
      - {eval_time: 30m, alertname: TelemJobStalled, exp_alerts: []}

  - name: a rank that hangs between spans is named
    interval: 1m
    input_series:
      - {series: 'telem_process_progress_age_seconds{job="t", group="ranks", instance="a", rank="0"}', values: 0+60x9}
      - {series: 'telem_process_progress_age_seconds{job="t", group="ranks", instance="a", rank="1"}', values: 0+60x9}
      - {series: 'telem_process_progress_age_seconds{job="t", group="ranks", instance="b", rank="2"}', values: 0+60x9}
      - {series: 'telem_process_stall_limit_seconds{job="t", group="ranks", instance="a", rank="0", span="barrier"}', values: 10+0x9}
      - {series: 'telem_process_stall_limit_seconds{job="t", group="ranks", instance="a", rank="1", span="barrier"}', values: 10+0x9}
      - {series: 'telem_process_stall_limit_seconds{job="t", group="ranks", instance="b", rank="2"}', values: 10+0x9}
    alert_rule_test:
      - eval_time: 2m
        alertname: TelemJobStalled
        exp_alerts:
          - exp_labels: {job: t, group: ranks, severity: critical}
            exp_annotations:
              summary: ranks has made no progress for 2m 0s
              description: "The fewest (1) stand between spans: rank 2 on b;"

  - name: of two ranks the slow one is named, not the one that waits, nor one slow in a brief timer
    interval: 1m
    input_series:
      - {series: 'telem_process_oldest_span_age_seconds{job="t", group="ranks:2", instance="a", segment="x", rank="0"}', values: 0+0x30}
      - {series: 'telem_process_oldest_span_age_seconds{job="t", group="ranks:2", instance="b", segment="y", rank="1"}', values: 0+0x30}
      - {series: 'telem_forward_duration_seconds_sum{job="t", instance="a", segment="x"}', values: 0+15x30}
      - {series: 'telem_forward_duration_seconds_sum{job="t", instance="b", segment="y"}', values: 0+45x30}
      - {series: 'telem_forward_duration_seconds_count{job="t", instance="a", segment="x"}', values: 0+60x30}
      - {series: 'telem_forward_duration_seconds_count{job="t", instance="b", segment="y"}', values: 0+60x30}
      - {series: 'telem_torch_all_reduce_duration_seconds_sum{job="t", instance="a", segment="x"}', values: 0+31x30}
      - {series: 'telem_torch_all_reduce_duration_seconds_sum{job="t", instance="b", segment="y"}', values: 0+1x30}
      - {series: 'telem_torch_all_reduce_duration_seconds_count{job="t", instance="a", segment="x"}', values: 0+60x30}
      - {series: 'telem_torch_all_reduce_duration_seconds_count{job="t", instance="b", segment="y"}', values: 0+60x30}
      - {series: 'telem_torch_backward_duration_seconds_sum{job="t", instance="a", segment="x"}', values: 0+35x30}
      - {series: 'telem_torch_backward_duration_seconds_sum{job="t", instance="b", segment="y"}', values: 0+5x30}
      - {series: 'telem_torch_backward_duration_seconds_count{job="t", instance="a", segment="x"}', values: 0+60x30}
      - {series: 'telem_torch_backward_duration_seconds_count{job="t", instance="b", segment="y"}', values: 0+60x30}
      - {series: 'telem_log_duration_seconds_sum{job="t", instance="a", segment="x"}', values: 0+0.01x30}
      - {series: 'telem_log_duration_seconds_sum{job="t", instance="b", segment="y"}', values: 0+0.001x30}
      - {series: 'telem_log_duration_seconds_count{job="t", instance="a", segment="x"}', values: 0+60x30}
      - {series: 'telem_log_duration_seconds_count{job="t", instance="b", segment="y"}', values: 0+60x30}
      - {series: 'telem_checkpoint_duration_seconds_sum{job="t", instance="a", segment="x"}', values: 0+10x30}
      - {series: 'telem_checkpoint_duration_seconds_count{job="t", instance="a", segment="x"}', values: 0+1x30}
    alert_rule_test:
      - eval_time: 30m
        alertname: TelemRankSlow
        exp_alerts:
          - exp_labels: {job: t, group: "ranks:2", instance: b, rank: "1", timer: forward, severity: warning}
            exp_annotations: {summary: rank 1 on b takes 1.5 times the median in forward}

  - name: figures are incomplete by a cause, or by ranks that no host exports
    interval: 1m
    input_series:
      - {series: 'telem_exporter_incomplete{job="t", instance="a"}', values: 1+0x20}
      - {series: 'telem_exporter_incomplete{job="t", instance="b"}', values: 0+0x20}
      - {series: 'telem_process_incomplete{job="t", instance="a", cause="no_space", advice="make room"}', values: 1+0x20}
      - {series: 'telem_process_world_size{job="t", group="ranks:2", rank="0", segment="x"}', values: 2+0x20}
      - {series: 'telem_process_world_size{job="t", group="ranks:2", rank="0", segment="fork"}', values: 2+0x20}
      - {series: 'telem_process_world_size{job="t", instance="b", group="ranks:2", rank="1"}', values: 2+0x5 stale}
      - {series: 'telem_process_world_size{job="t", instance="a", group="ends", rank="0"}', values: 2+0x20}
      - {series: 'telem_process_world_size{job="t", instance="c", group="ends", rank="1"}', values: 2+0x5 stale}
      - {series: 'up{job="t", instance="b"}', values: 1+0x5 0+0x14}
      - {series: 'up{job="t", instance="c"}', values: 1+0x20}
    alert_rule_test:
      - eval_time: 2m
        alertname: TelemFiguresIncomplete
        exp_alerts:
          - exp_labels: {job: t, instance: a, severity: warning}
            exp_annotations: {summary: figures of a may be too low, description: "no_space: make room. "}
      - {eval_time: 15m, alertname: TelemRanksMissing, exp_alerts: []}
      - eval_time: 16m
        alertname: TelemRanksMissing
        exp_alerts:
          - exp_labels: {job: t, group: "ranks:2", severity: warning}
            exp_annotations: {summary: "ranks:2 lacks 1 of its ranks"}
