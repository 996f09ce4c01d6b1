package io.winnow.bench.peer;

import io.winnow.format.Build;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.connect.connector.Task;
import org.apache.kafka.connect.sink.SinkConnector;
import org.apache.kafka.connect.sink.SinkRecord;
import org.apache.kafka.connect.sink.SinkTask;

/**
 * The sinks that Winnow is measured beside: a minimal one on the usual path, or with {@code
 * discard=true} one that does nothing.
 */
public final class PeerSink extends SinkConnector {
  private Map<String, String> config = Map.of();

  public PeerSink() {}

  @Override
  public String version() {
    return Build.VERSION;
  }

  @Override
  public void start(Map<String, String> settings) {
    config = settings;
  }

  @Override
  public Class<? extends Task> taskClass() {
    return config.containsKey("discard") ? Discard.class : UsualTask.class;
  }

  @Override
  public List<Map<String, String>> taskConfigs(int tasks) {
    return Collections.nCopies(tasks, config);
  }

  @Override
  public ConfigDef config() {
    return new ConfigDef();
  }

  @Override
  public void stop() {
    /* Only tasks hold resources. */
  }

  /** Drops its records. */
  public static final class Discard extends SinkTask {
    public Discard() {}

    @Override
    public String version() {
      return Build.VERSION;
    }

    @Override
    public void start(Map<String, String> settings) {
      /* It needs no settings. */
    }

    @Override
    public void put(Collection<SinkRecord> records) {
      /* The limit is a sink that does no work. */
    }

    @Override
    public void stop() {
      /* It holds nothing. */
    }
  }
}
