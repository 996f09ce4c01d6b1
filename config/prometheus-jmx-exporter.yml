# Rules for the Prometheus JMX exporter. Add them to those of the worker.
lowercaseOutputName: true
rules:
  - pattern: 'io.winnow<type=sink-task, connector="?(.+?)"?, task=(\d+)><>(RecordsCommitted|RecordsRejected|BytesCommitted|FilesCommitted|FilesCompacted|FilesSkipped|UnknownFields|Retries|Fences|SchemaConflicts):'
    name: winnow_$3_total
    type: COUNTER
    labels: {connector: $1, task: $2}
  - pattern: 'io.winnow<type=sink-task, connector="?(.+?)"?, task=(\d+)><>(CommitAgeMs|BufferBytes|BufferLimitBytes|SidecarEntryShare|OmittedColumns):'
    name: winnow_$3
    type: GAUGE
    labels: {connector: $1, task: $2}
