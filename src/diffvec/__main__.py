from diffvec.cli import main

raise SystemExit(main())
