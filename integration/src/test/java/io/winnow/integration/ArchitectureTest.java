package io.winnow.integration;

import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import com.tngtech.archunit.lang.syntax.ArchRuleDefinition;
import com.tngtech.archunit.library.dependencies.SlicesRuleDefinition;
import io.winnow.cli.Winnow;
import io.winnow.connect.sink.Sink;
import io.winnow.format.write.FileWriter;
import io.winnow.lake.metadata.TablePath;
import java.util.List;
import org.junit.jupiter.api.Test;

class ArchitectureTest {
  private static final JavaClasses SOURCE =
      new ClassFileImporter()
          .withImportOption(ImportOption.Predefined.DO_NOT_INCLUDE_TESTS)
          .withImportOption(location -> !location.contains("-tests.jar"))
          .importPackages("io.winnow");

  @Test
  void packagesDependOneWay() {
    assertThat(List.of(FileWriter.class, TablePath.class, Sink.class, Winnow.class))
        .as("each module is looked at")
        .allMatch(SOURCE::contain);
    SlicesRuleDefinition.slices()
        .matching("io.winnow.(**)")
        .should()
        .beFreeOfCycles()
        .check(SOURCE);
  }

  @Test
  void tableMetadataKnowsNoSql() {
    ArchRuleDefinition.noClasses()
        .that()
        .resideInAPackage("io.winnow.lake.metadata")
        .should()
        .dependOnClassesThat()
        .resideInAPackage("io.winnow.lake.views")
        .check(SOURCE);
  }
}
