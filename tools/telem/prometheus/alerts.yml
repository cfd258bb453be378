# Rules for Prometheus's `rule_files`, on what `telem serve` exports. The processes that have the
# same labels `job` and `group` are taken for one job, over all hosts.
groups:
  - name: telem-stalls
    rules:
      # No process has advanced within its limit, and one at least is inside a span. Processes that
      # are all between spans are idle.
      - alert: TelemJobStalled
        expr: |
          min by (job, group) (telem_process_progress_age_seconds)
            and min by (job, group) (
              telem_process_progress_age_seconds - ignoring (span) telem_process_stall_limit_seconds
            ) > 0
            and count by (job, group) (telem_process_stall_limit_seconds{span!=""})
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: '{{ $labels.group }} has made no progress for {{ humanizeDuration $value }}'
          # The place where the fewest stand is the likeliest cause.
          description: >-
            {{- $limit := "telem_process_stall_limit_seconds" -}}
            {{- $of_job := printf "job=%q, group=%q" $labels.job $labels.group -}}
            {{- with printf "sort(count by (span) (%s{%s}))" $limit $of_job | query | first -}}
            {{- $span := .Labels.span -}}
            The fewest ({{ .Value }}) stand
            {{ if $span }}in {{ $span }}{{ else }}between spans{{ end }}:
            {{- range printf "topk(8, %s{%s, span=%q})" $limit $of_job $span | query
            | sortByLabel "rank" }}
            {{ with .Labels.rank }}rank {{ . }}{{ else }}{{ .Labels.process }}{{ end }}
            on {{ .Labels.instance }};
            {{- end }}{{ end }}

  - name: telem-ranks
    rules:
      # rate() drops the family's name, so it becomes the label `timer` first.
      - record: telem:timer_seconds:sum
        expr: |
          sum by (job, instance, segment, timer) (label_replace(
            {__name__=~"telem_.+_duration_seconds_sum", kernel=""},
            "timer", "$1", "__name__", "telem_(.+)_duration_seconds_sum"))
      - record: telem:timer_calls:sum
        expr: |
          sum by (job, instance, segment, timer) (label_replace(
            {__name__=~"telem_.+_duration_seconds_count", kernel=""},
            "timer", "$1", "__name__", "telem_(.+)_duration_seconds_count"))
      - record: telem:rank_timer_seconds:rate10m
        expr: |
          sum by (job, group, instance, rank, timer) (
            rate(telem:timer_seconds:sum[10m])
              * on (job, instance, segment) group_left (group, rank)
            telem_process_oldest_span_age_seconds{rank!=""} ^ 0)
      - record: telem:rank_timer_seconds:mean10m
        expr: |
          telem:rank_timer_seconds:rate10m / (sum by (job, group, instance, rank, timer) (
            rate(telem:timer_calls:sum[10m])
              * on (job, instance, segment) group_left (group, rank)
            telem_process_oldest_span_age_seconds{rank!=""} ^ 0) > 0)
      # A rank that is long in a collective or a wait was early, so those timers are left out.
      # PyTorch's backward pass includes the wait for the other ranks' gradients.
      - record: telem:rank_timer_seconds:over_median10m
        expr: |
          telem:rank_timer_seconds:mean10m{
            timer!~".*(reduce|gather|scatter|broadcast|to_?all|barrier|send|recv|wait).*|torch_backward"}
            / on (job, group, timer) group_left
          quantile by (job, group, timer) (0.5, telem:rank_timer_seconds:mean10m)

      # A quarter above the median, where that costs the rank a tenth of its time.
      - alert: TelemRankSlow
        expr: |
          telem:rank_timer_seconds:over_median10m > 1.25
            and telem:rank_timer_seconds:rate10m * (1 - 1 / telem:rank_timer_seconds:over_median10m)
              > 0.1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: >-
            rank {{ $labels.rank }} on {{ $labels.instance }} takes {{ printf "%.1f" $value }} times
            the median in {{ $labels.timer }}

  - name: telem-incomplete
    rules:
      - alert: TelemFiguresIncomplete
        expr: telem_exporter_incomplete == 1
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: 'figures of {{ $labels.instance }} may be too low'
          description: >-
            {{- range printf "count by (cause, advice) (telem_process_incomplete{job=%q, instance=%q})"
            $labels.job $labels.instance | query | sortByLabel "cause" -}}
            {{ .Labels.cause }}: {{ .Labels.advice }}. {{ else -}}
            See telem_exporter_dropped_processes and telem_exporter_dropped_series.
            {{- end }}

      # A host that has died, or that is not scraped, cannot say so itself. A rank that has ended
      # on a host that still answers is not missing: if the others need it, the job stalls.
      - alert: TelemRanksMissing
        expr: |
          max by (job, group) (telem_process_world_size)
            - count by (job, group) (count by (job, group, rank) (
              telem_process_world_size
                or last_over_time(telem_process_world_size[6h]) and on (job, instance) up == 1
            )) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.group }} lacks {{ $value }} of its ranks'
