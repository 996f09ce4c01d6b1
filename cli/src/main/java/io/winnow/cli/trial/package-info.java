/** Runs a connector on a sample of its topics, in a temporary folder. */
@NullMarked
package io.winnow.cli.trial;

import org.jspecify.annotations.NullMarked;
