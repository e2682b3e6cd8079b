/** The main job, on the backend that `auto` picks. */
import '../guest/main-job.test';
