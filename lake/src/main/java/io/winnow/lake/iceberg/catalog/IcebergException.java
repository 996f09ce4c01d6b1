package io.winnow.lake.iceberg.catalog;

import io.winnow.format.Documents;
import io.winnow.format.FormatException;
import io.winnow.format.OutdatedFileException;
import io.winnow.format.settings.SettingException;
import io.winnow.lake.commit.CommitException;
import io.winnow.lake.metadata.TableException;
import io.winnow.lake.store.StoreException;
import java.util.concurrent.CancellationException;
import java.util.stream.Stream;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.iceberg.exceptions.BadRequestException;
import org.apache.iceberg.exceptions.ForbiddenException;
import org.apache.iceberg.exceptions.NoSuchIcebergTableException;
import org.apache.iceberg.exceptions.NotAuthorizedException;
import org.apache.iceberg.exceptions.ValidationException;
import software.amazon.awssdk.awscore.exception.AwsServiceException;

/** An Iceberg table cannot be written or read until someone acts. The message says how. */
public final class IcebergException extends TableException {
  private static final long serialVersionUID = 1;

  public IcebergException(String table, String problem) {
    super("the Iceberg table " + Documents.quote(table) + " " + problem);
  }

  /**
   * Whether a failure of the catalog, or of work on its tables, may pass if that is tried again.
   */
  public static boolean mayPass(Throwable failure) {
    return ExceptionUtils.getThrowableList(failure).stream().noneMatch(IcebergException::lasts);
  }

  private static boolean lasts(Throwable cause) {
    if (cause instanceof StoreException store)
      return store.reason() == StoreException.Reason.PERMANENT;
    if (cause instanceof AwsServiceException answer)
      return answer.awsErrorDetails() != null
          && String.valueOf(answer.awsErrorDetails().errorCode())
              .matches("AccessDenied.*|InvalidInput.*|UnrecognizedClient.*");
    return Stream.of(
            TableException.class,
            CommitException.class,
            FormatException.class,
            OutdatedFileException.class,
            SettingException.class,
            CancellationException.class,
            InterruptedException.class,
            ForbiddenException.class,
            NotAuthorizedException.class,
            BadRequestException.class,
            ValidationException.class,
            NoSuchIcebergTableException.class,
            IllegalArgumentException.class,
            UnsupportedOperationException.class,
            Error.class)
        .anyMatch(kind -> kind.isInstance(cause));
  }
}
