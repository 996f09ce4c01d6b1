package io.winnow.connect.registry;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodySubscriber;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Flow;
import org.jspecify.annotations.Nullable;

/**
 * An answer's body as text, which fails as soon as it passes a limit. The JDK has such a subscriber
 * only from release 25 on.
 */
final class BoundedText implements BodySubscriber<String> {
  static final int MAX_BYTES = 16 << 20;

  private final BodySubscriber<String> text = HttpResponse.BodySubscribers.ofString(UTF_8);
  private Flow.@Nullable Subscription subscription;
  private long bytes;

  @Override
  public CompletionStage<String> getBody() {
    return text.getBody();
  }

  @Override
  public void onSubscribe(Flow.Subscription given) {
    subscription = given;
    text.onSubscribe(given);
  }

  @Override
  public void onNext(List<ByteBuffer> buffers) {
    if (bytes > MAX_BYTES) return;
    bytes += buffers.stream().mapToLong(ByteBuffer::remaining).sum();
    if (bytes <= MAX_BYTES) {
      text.onNext(buffers);
      return;
    }
    text.onError(
        new IOException("the answer is larger than the limit of " + (MAX_BYTES >> 20) + " MiB"));
    requireNonNull(subscription).cancel();
  }

  @Override
  public void onError(Throwable failure) {
    text.onError(failure);
  }

  @Override
  public void onComplete() {
    text.onComplete();
  }
}
