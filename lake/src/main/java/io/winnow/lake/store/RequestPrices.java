package io.winnow.lake.store;

/**
 * The price of one request to S3 Standard in us-east-1, in dollars. A listing costs as much as a
 * write, and a delete is free.
 */
public final class RequestPrices {
  public static final double WRITE = 0.005 / 1000;
  public static final double READ = 0.0004 / 1000;

  private RequestPrices() {}
}
