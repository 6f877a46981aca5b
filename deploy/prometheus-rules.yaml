# Alert rules for Prometheus. They expect the service's /metrics to be scraped as the job denodo-purview-bridge.
groups:
  - name: denodo-purview-bridge
    rules:
      - alert: DenodoBridgeDown
        expr: up{job="denodo-purview-bridge"} == 0 or absent(up{job="denodo-purview-bridge"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The bridge does not answer, so no scheduled sync runs.

      # A database that has never been synced has the time 0, such as the one that the account only signs in to.
      - alert: DenodoBridgeCatalogOutOfDate
        expr: time() - (bridge_last_success_timestamp_seconds > 0) > 26 * 3600
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.database }} has had no successful sync for over 26 hours."

      - alert: DenodoBridgeDatabaseUnread
        expr: bridge_database_unread == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "The bridge cannot read {{ $labels.database }} in Denodo. Run doctor."

      - alert: DenodoBridgeSyncHalted
        expr: bridge_database_status{status="halted"} == 1
        labels: {severity: warning}
        annotations:
          summary: "The sync of {{ $labels.database }} has halted, and waits for a person."

      - alert: DenodoBridgeSyncsFail
        expr: bridge_database_status{status=~"failed|partial|interrupted"} == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The last sync of {{ $labels.database }} ended as {{ $labels.status }}."

      - alert: DenodoBridgeObsoleteAssetsWait
        expr: bridge_obsolete_assets > 0
        for: 14d
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.database }} has had obsolete assets for two weeks."

      - alert: DenodoBridgeJobLineageWaits
        expr: min_over_time(bridge_job_events_waiting[30m]) > 0 and delta(bridge_job_events_waiting[30m]) >= 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Jobs' lineage does not reach the catalog. GET /api/jobs says why.

      - alert: DenodoBridgeSchedulePaused
        expr: bridge_schedule_paused == 1
        for: 1d
        labels: {severity: warning}
        annotations:
          summary: The schedule has been paused for a day.
