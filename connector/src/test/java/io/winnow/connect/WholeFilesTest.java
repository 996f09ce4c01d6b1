package io.winnow.connect;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.winnow.lake.Lander;
import io.winnow.lake.MemoryStore;
import io.winnow.lake.iceberg.catalog.IcebergCatalog;
import io.winnow.lake.iceberg.catalog.IcebergSettings;
import io.winnow.lake.iceberg.catalog.TableName;
import io.winnow.lake.iceberg.upkeep.OrphanFiles;
import io.winnow.lake.merge.CompactionSettings;
import io.winnow.lake.store.ObjectStore;
import io.winnow.lake.store.StoreException;
import io.winnow.lake.upkeep.remove.Repair;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;

class WholeFilesTest extends IcebergCase {
  private final List<String> calls = new CopyOnWriteArrayList<>();
  private volatile boolean refusesEntries;

  WholeFilesTest() {
    worker =
        new FakeWorker(
            MemoryStore.intercept(
                store,
                (method, arguments, real) -> {
                  if (refusesEntries
                      && method.equals("create")
                      && new String((byte[]) arguments[1], UTF_8).contains("\"kind\":\"commit\""))
                    throw new StoreException(StoreException.Reason.PERMANENT, "refused", null);
                  calls.add(method + " " + arguments[0]);
                  return real.get();
                }));
  }

  private long count(String call) {
    return calls.stream().filter(made -> made.matches(call)).count();
  }

  private List<String> dataKeys() {
    return store.list("topics/events/data/").stream().map(ObjectStore.Item::key).toList();
  }

  @Test
  void aSmallCommitIsOneFileAndOneEntry() {
    produce(0, 6);
    land(BYTES, "flush.size=2");
    assertThat(count("putFile .*")).isEqualTo(3);
    assertThat(count("(startUpload|uploadPart|complete) .*")).isZero();
    assertThat(count("create .*/commits/.*"))
        .as("the start, a claim and three commits")
        .isEqualTo(5);
    assertThat(IcebergReader.column(iceberg(), "id"))
        .containsExactlyInAnyOrderElementsOf(Lander.upTo(6));
    assertThat(verify().problems()).isEmpty();
  }

  @Test
  void aRepairLeavesANewestCommitWhoseFileHasBeenMerged() {
    produce(0, 4);
    land(BYTES, "flush.size=2");
    List<String> originals = dataKeys();
    compact(() -> {});
    originals.forEach(store::delete);
    assertThat(new Repair(opened(), false, CompactionSettings.of(Map.of())).run(false)).isEmpty();
    assertThat(verify().problems()).isEmpty();
  }

  @Test
  void aFileWhoseEntryNeverCameIsInNoQueryAndIsSweptOnceItsRecordsHaveLanded() {
    produce(0, 2);
    refusesEntries = true;
    assertThatThrownBy(() -> land(BYTES, "flush.size=2")).hasMessageContaining("refused");
    worker.close();
    refusesEntries = false;
    List<String> orphan = dataKeys();
    assertThat(orphan).hasSize(1);
    OrphanFiles orphans =
        new OrphanFiles(
            new IcebergCatalog(new IcebergSettings(Map.of()), store),
            new TableName("", "topics/events/"));
    assertThat(orphans.sweep(Long.MAX_VALUE, file -> false))
        .as("while its entry may yet come")
        .isEmpty();
    land(BYTES, "flush.size=2");
    assertThat(orphans.sweep(Long.MAX_VALUE, file -> false)).isEqualTo(orphan);
    assertThat(IcebergReader.column(iceberg(), "id")).containsExactlyInAnyOrder(0L, 1L);
    assertThat(verify().problems()).isEmpty();
  }
}
