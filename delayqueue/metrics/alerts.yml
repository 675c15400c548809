# Prometheus alert rules for delayq. Every replica reports the same gauges, so each
# rule takes them once for a job.
groups:
  - name: delayq
    rules:
      - alert: DelayqNoConsumer
        expr: |
          max by (job, queue) (delayq_consumers) == 0
          and max by (job, queue) (delayq_oldest_ready_seconds) > 0
          and max by (job, queue) (delayq_paused) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Queue {{ $labels.queue }} has tasks due and no consumer. Start one.

      - alert: DelayqOverdue
        expr: |
          max by (job, queue) (delayq_oldest_ready_seconds) > 60
          and max by (job, queue) (delayq_consumers) > 0
          and max by (job, queue) (delayq_paused) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Queue {{ $labels.queue }} is behind. Raise its concurrency, or spread its work.

      - alert: DelayqDeadTasks
        expr: max by (job, queue) (delayq_tasks{state="dead"}) > 0
        labels: {severity: warning}
        annotations:
          summary: Queue {{ $labels.queue }} has {{ $value }} dead tasks. Retry or purge them.

      - alert: DelayqScheduleMissed
        expr: |
          max by (job, queue, schedule) (delayq_schedule_overdue_seconds) > 300
          or time() - (max by (job, queue, schedule) (delayq_schedule_last_missed_timestamp_seconds) > 0) < 3600
        labels: {severity: warning}
        annotations:
          summary: Schedule {{ $labels.schedule }} of queue {{ $labels.queue }} is late or has missed a tick.

      - alert: DelayqStoreFilling
        expr: max by (job) (delayq_store_used_bytes / delayq_store_quota_bytes) > 0.7
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The store is {{ $value | humanizePercentage }} full. Run delayq doctor.

      - alert: DelayqDroppingTasks
        expr: max by (job, queue) (increase(delayq_dropped_tasks_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Queue {{ $labels.queue }} loses finished tasks early, for lack of space. Raise the store's quota.

      - alert: DelayqScrapeIncomplete
        expr: delayq_scrape_complete == 0 and delayq_store_up == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot read all queues, so some have no alerts. Run delayq doctor."

      # A frozen store, which takes connections and never answers, counts as down.
      - alert: DelayqStoreDown
        expr: delayq_store_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot read its store. Run delayq doctor."

      # The store answers some reads, but other calls keep timing out: it is frozen for
      # writes, or it freezes again and again.
      - alert: DelayqStoreStalling
        expr: |
          sum by (job, instance) (increase(delayq_store_errors_total{cause=~"unavailable|outcome_unknown"}[3m])) > 0
          and on (job, instance) max_over_time(delayq_store_up[3m]) == 1
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "The store of {{ $labels.instance }} answers only some calls. Check its disk, memory and network."

      # These two know a job or target as delayq's by what it has reported in the last day,
      # so the job may have any name.
      - alert: DelayqServiceDown
        expr: |
          group by (job) (last_over_time({__name__=~"delayq_store_up|delayq_outbox_up"}[1d]))
          unless group by (job) ({__name__=~"delayq_store_up|delayq_outbox_up"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No delayq process of job {{ $labels.job }} answers, so its other alerts cannot fire. Start one.

      - alert: DelayqInstanceDown
        expr: |
          up == 0
          and on (job, instance) last_over_time({__name__=~"delayq_store_up|delayq_outbox_up"}[1d])
          and on (job) {__name__=~"delayq_store_up|delayq_outbox_up"}
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer, though others of its job do. Read its log."

      - alert: DelayqNotScraped
        expr: absent_over_time({__name__=~"delayq_store_up|delayq_outbox_up"}[1d])
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Prometheus has no recent metrics from delayq. Check that it runs, and the scrape's address and token.

      - alert: DelayqOutboxBehind
        expr: max by (job) (delayq_outbox_oldest_waiting_seconds) > 60
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The oldest row in the outbox has waited for {{ $value | humanizeDuration }}. Read the relays' logs.

      - alert: DelayqOutboxFailedRows
        expr: max by (job) (delayq_outbox_failed_rows) > 0
        labels: {severity: warning}
        annotations:
          summary: The outbox has {{ $value }} failed rows. Run delayq outbox list, then retry or delete them.

      - alert: DelayqOutboxDatabaseDown
        expr: delayq_outbox_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot read its outbox. Run delayq outbox stats."
