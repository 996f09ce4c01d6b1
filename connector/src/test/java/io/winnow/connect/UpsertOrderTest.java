package io.winnow.connect;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.winnow.lake.Lander;
import io.winnow.lake.commit.CommitLogs;
import io.winnow.lake.iceberg.catalog.OtherEngine;
import java.util.Map;
import org.apache.commons.lang3.ArrayUtils;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Within a partition the later offset wins, whatever positions and clocks the source states. */
class UpsertOrderTest extends UpsertCase {
  private static final String CDC = "iceberg.tables.cdc-field=op";

  /** Lands each record in a commit of its own, or all in one. */
  private void upsertAll(boolean apart, String... settings) {
    upsert(ArrayUtils.add(settings, "flush.size=" + (apart ? 1 : 100)));
  }

  private void change(String operation, String source, String after) {
    put(
        operation.equals("t") ? null : "{'id':1}",
        "{'op':'%s','source':{%s},'before':null,'after':%s}".formatted(operation, source, after));
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aChangeFollowsASnapshotsRowThatHasALaterPosition(boolean apart) {
    put("{'id':1}", "{'id':1,'n':1,'__deleted':'false','__lsn':100,'__source_ts_ms':50}");
    put("{'id':1}", "{'id':1,'n':2,'__deleted':'false','__lsn':90,'__source_ts_ms':49}");
    upsertAll(apart);
    assertThat(IcebergReader.column(iceberg(), "n")).containsExactly(2L);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void anInsertThatWaitedForADeleteFollowsItThoughItsPositionIsLower(boolean apart) {
    change("c", "'lsn':5,'sequence':'[\\'1\\',\\'5\\']','ts_ms':7", "{'id':1,'n':1}");
    change("d", "'lsn':20,'sequence':'[\\'6\\',\\'20\\']','ts_ms':7", "null");
    change("c", "'lsn':10,'sequence':'[\\'21\\',\\'10\\']','ts_ms':7", "{'id':1,'n':2}");
    upsertAll(apart);
    expect("{'id':1,'n':2}");
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void changesAndTruncationsApplyAfterAFailoverToAnEarlierBinlog(boolean apart) {
    change("c", "'file':'bin.000009','pos':4,'ts_ms':1000", "{'id':1,'n':1}");
    change("u", "'file':'bin.000002','pos':4,'ts_ms':1000", "{'id':1,'n':2}");
    upsertAll(apart);
    expect("{'id':1,'n':2}");
    change("t", "'file':'bin.000001','pos':9,'ts_ms':1000", "null");
    upsertAll(apart);
    expect();
  }

  private void stamped(int partition, long stamp, String value) {
    time = stamp;
    produce(partition, json("{'id':1}"), null, json(value));
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aRowFollowsATruncationThatHasALaterTimestamp(boolean apart) {
    stamped(0, 900, "{'id':1,'n':1,'op':'I'}");
    stamped(0, 1000, "{'op':'T'}");
    stamped(0, 999, "{'id':1,'n':2,'op':'I'}");
    upsertAll(apart, CDC, BY_ID);
    expect("{'id':1,'n':2,'op':'I'}");
  }

  @Test
  void aTombstoneDeletesARowThatAnotherPartitionsOlderDeleteHasSpared() {
    worker.create(EVENTS);
    stamped(1, 1000, "{'id':1,'op':'I'}");
    upsert(CDC, BY_ID);
    stamped(0, 900, "{'id':1,'op':'D'}");
    upsert(CDC, BY_ID);
    expect("{'id':1,'op':'I'}");
    stamped(1, 1100, null);
    upsert(CDC, BY_ID);
    expect();
  }

  @Test
  void aTruncationAppliesAgainAfterARollbackAndAReplay() {
    event("c", 1, "{'id':1}");
    event("c", 2, "{'id':2}");
    upsert("iceberg.upkeep=off");
    long before = iceberg().currentSnapshot().snapshotId();
    change("t", "'sequence':'[\\'%d\\']','ts_ms':%<d".formatted(++position), "null");
    event("c", 3, "{'id':3}");
    upsert("iceberg.upkeep=off");
    expect("{'id':3}");
    OtherEngine.rollBack(iceberg(), before);
    CommitLogs.reset(store, "topics/", "sink", Map.of(Lander.PARTITION, 2L));
    upsert("iceberg.upkeep=off");
    assertThat(seenByEngines()).containsExactly("{'id':3}");
  }

  @Test
  void theTruncationOfOneShardHoldsATableThatHasAnothersRows() {
    put("{'id':1}", "{'op':'c','source':{'table':'p1','ts_ms':1},'after':{'id':1}}");
    put("{'id':2}", "{'op':'c','source':{'table':'p2','ts_ms':2},'after':{'id':2}}");
    upsert();
    change("t", "'table':'p1','ts_ms':3", "null");
    assertThatThrownBy(this::upsert)
        .hasMessageContaining("also has rows of other topics or source tables");
    assertThat(seenByEngines()).containsExactly("{'id':1}", "{'id':2}");
  }
}
