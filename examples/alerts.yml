groups:
  - name: langlane
    rules:
      - alert: LanglaneQueueStalled
        expr: langlane_queue_stalled == 1
        for: 2m
        labels: { severity: page }
        annotations:
          summary: "Work waits on {{ $labels.queue }}, and none is done. Run `langlane doctor`."
      - alert: LanglaneRedisDown
        expr: langlane_redis_up == 0
        for: 5m
        labels: { severity: ticket }
        annotations:
          summary: "Redis does not answer. Work goes on, a little later. Run `langlane doctor`."
      - alert: LanglaneBacklogOld
        expr: langlane_queue_oldest_age_seconds > 900
        for: 10m
        labels: { severity: ticket }
        annotations:
          summary: "The {{ $labels.queue }} queue is 15 minutes behind. Add workers."
      - alert: LanglaneFailuresOrFallbacks
        expr: delta(langlane_messages{state=~"failed|fallback"}[15m]) > 10
        labels: { severity: ticket }
        annotations:
          summary: "Task {{ $labels.task }} has new {{ $labels.state }} results."
      - alert: LanglaneDrift
        expr: delta(langlane_drift_alarms[1h]) > 0
        labels: { severity: ticket }
        annotations:
          summary: "A lane of task {{ $labels.task }} may have turned worse. Label its audits."
      - alert: LanglaneProposal
        expr: langlane_proposal_open == 1
        for: 1d
        labels: { severity: ticket }
        annotations:
          summary: "A proposal for task {{ $labels.task }} awaits a decision."
      - alert: LanglaneWebhookFailing
        expr: langlane_webhook_deliveries{state="given_up"} > 0 or langlane_webhook_deliveries > 100
        for: 15m
        labels: { severity: ticket }
        annotations:
          summary: "A receiver of task {{ $labels.task }} has not taken its results."
