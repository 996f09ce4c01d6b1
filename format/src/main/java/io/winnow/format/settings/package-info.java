/** The writer's settings, and the type of any setting. */
package io.winnow.format.settings;
