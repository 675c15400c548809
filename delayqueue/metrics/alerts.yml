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

      - alert: DelayqStoreDown
        expr: delayq_store_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot read its store. Run delayq doctor."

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
