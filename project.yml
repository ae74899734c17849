title: "DenKD: named entities for a language without labelled text"
description: >-
  A teacher learns from labelled English, adapts to raw text in the target language and
  labels it. A student learns from those labels and is packaged as `xx_denkd_<lang>`.
  To set a variable, name the folder too: `spacy project run all . --vars.lang nl`.

vars:
  # One code, or several for one student: "es,pt".
  lang: "es"
  # Without one, prose gets the encoders that suit it, and WikiANN's teacher multilingual BERT.
  encoder: ""
  # A data set on the Hugging Face hub, or a folder that is laid out like it.
  wikiann: "unimelb-nlp/wikiann"
  gpu_id: -1
  seed: 0
  # How many raw target sentences to use. 0 is all.
  max_target: 4000
  # Monte-Carlo passes.
  samples: 5
  # The folder with teacher.cfg, adapt.cfg and student.cfg. configs/paper has the paper's.
  configs: "configs"
  # The student's config in that folder: student, student-small, student-mini or student-cnn.
  student: "student"
  # Scores are also given without the sentences that hold this word. Training never sees it.
  report_without: "REDIRECCIÓN"
  # A folder of Universal NER. Without it, `all` downloads the sources of prose.
  uner: ""
  # Raw prose in the target language, to learn from beside WikiANN's.
  target_text: ""
  # For `prose`: the pipeline to compare with, and its max_target.
  baseline: "xx_ent_wiki_sm"
  prose_target: 4000

  # The rest are made from those above. Every stage is `denkd train`, up to that stage.
  train: "python -m spacy_denkd train --configs '${vars.configs}' --student ${vars.student} --encoder '${vars.encoder}' --seed ${vars.seed} --gpu-id ${vars.gpu_id}"
  run: "${vars.train} --lang ${vars.lang} --output training/${vars.lang} --dev corpus/source/dev.spacy --max-target ${vars.max_target} --samples ${vars.samples}"
  all: "${vars.run} --method prose-wikiann --uner '${vars.uner}' --zero-shot --target corpus/{lang}/prose.spacy --target '${vars.target_text}' --corpus wikiann_source=corpus/source/train.spacy --corpus wikiann_target=corpus/{lang}/raw.spacy"
  paper: "${vars.run} --method denkd --source corpus/source/train.spacy --target corpus/{lang}/raw.spacy --as-given"
  prose: "${vars.train} --method prose --uner '${vars.uner}' --zero-shot --max-target ${vars.prose_target}"
  compare: "python -m spacy_denkd experiment --cache training/comparison --wikiann '${vars.wikiann}' --encoder '${vars.encoder}' --configs '${vars.configs}' --max-target ${vars.max_target} --samples ${vars.samples} --gpu-id ${vars.gpu_id}"

workflows:
  all:
    - check
    - convert-target
    - convert-source
    - convert-prose
    - train-teacher
    - adapt-teacher
    - label
    - train-prose-teacher
    - learn-language
    - adapt-prose-teacher
    - label-prose
    - train-student
    - calibrate
    - evaluate
    - package
  paper:
    - check
    - convert-target
    - convert-source
    - train-teacher
    - adapt-teacher
    - label
    - train-paper-student
    - calibrate-paper
    - evaluate
    - package
  demo:
    - demo-train
    - demo-evaluate
    - demo-package
    - demo-show
  adaptation:
    - check
    - convert-target
    - convert-source
    - train-teacher
    - adapt-teacher
    - validate
  prose:
    - prose-text
    - prose-train
    - prose-evaluate
  speed:
    - sizes-prose
    - benchmark
    - speed-report
  comparison:
    - compare-methods
    - compare-ablations
    - compare-additions
    - compare-seeds
    - compare-languages

commands:
  - name: check
    help: "Refuse a data set, language, encoder or GPU that is not there"
    script:
      - "python scripts/check.py metrics/vars.json --wikiann '${vars.wikiann}' --lang ${vars.lang} --encoder '${vars.encoder}' --seed ${vars.seed} --samples ${vars.samples} --max-target ${vars.max_target} --gpu-id ${vars.gpu_id}"
    deps:
      - "scripts/check.py"
    outputs:
      - "metrics/vars.json"

  - name: convert-target
    help: "Write the target language as DocBins. Its training text gets no tags"
    script:
      - "python scripts/convert_wikiann.py '${vars.wikiann}' ${vars.lang} corpus/${vars.lang} --raw --limit ${vars.max_target}"
    deps:
      - "scripts/convert_wikiann.py"
    outputs:
      - "corpus/${vars.lang}/raw.spacy"
      - "corpus/${vars.lang}/dev.spacy"
      - "corpus/${vars.lang}/test.spacy"

  - name: convert-source
    help: "Write English as DocBins"
    script:
      - "python scripts/convert_wikiann.py '${vars.wikiann}' en corpus/source"
    deps:
      - "scripts/convert_wikiann.py"
    outputs:
      - "corpus/source/train.spacy"
      - "corpus/source/dev.spacy"

  - name: convert-prose
    help: "Get the labelled prose, and write the target's whole sentences as a DocBin"
    script:
      - "python scripts/convert_prose.py '${vars.wikiann}' ${vars.lang} corpus/${vars.lang}/prose.spacy --uner '${vars.uner}'"
    deps:
      - "scripts/convert_prose.py"
    outputs:
      - "corpus/${vars.lang}/prose.spacy"

  # The stages of configs/methods/prose-wikiann.cfg. Each skips itself when it is finished. The
  # first three are also those of denkd.cfg, which `paper` runs.
  - name: train-teacher
    help: "Train the teacher on English WikiANN. Every target language starts from it"
    no_skip: true
    script:
      - "${vars.all} --until wikiann_teacher"
    deps:
      - "corpus/source/train.spacy"
      - "corpus/source/dev.spacy"
    outputs:
      - "training/${vars.lang}/work/wikiann_teacher.cfg"

  - name: adapt-teacher
    help: "Adapt the teacher to the raw target text"
    no_skip: true
    script:
      - "${vars.all} --until wikiann_adapt"
    deps:
      - "corpus/source/train.spacy"
      - "corpus/source/dev.spacy"
      - "corpus/${vars.lang}/raw.spacy"
    outputs:
      - "training/${vars.lang}/teacher"

  - name: label
    help: "Give the target text Monte-Carlo soft labels"
    no_skip: true
    script:
      - "${vars.all} --until wikiann_labels"
    deps:
      - "corpus/${vars.lang}/raw.spacy"
    outputs:
      - "training/${vars.lang}/work"

  - name: train-prose-teacher
    help: "Train a teacher on labelled prose. Other target languages start from it too"
    no_skip: true
    script:
      - "${vars.all} --until teacher"
    deps:
      - "corpus/source/dev.spacy"
    outputs:
      - "training/${vars.lang}/work/teacher.cfg"

  - name: learn-language
    help: "Teach the encoder the target language by masked words, unless it knows it"
    no_skip: true
    script:
      - "${vars.all} --until masked_words"
    deps:
      - "corpus/${vars.lang}/prose.spacy"
    outputs:
      - "training/${vars.lang}/work/masked_words.cfg"

  - name: adapt-prose-teacher
    help: "Adapt the second teacher to the target's prose"
    no_skip: true
    script:
      - "${vars.all} --until adapt"
    deps:
      - "corpus/${vars.lang}/prose.spacy"
    outputs:
      - "training/${vars.lang}/work/adapt.cfg"

  - name: label-prose
    help: "Train any further teacher of prose, and give the target's prose soft labels"
    no_skip: true
    script:
      - "${vars.all} --until labels"
    deps:
      - "corpus/${vars.lang}/prose.spacy"
    outputs:
      - "training/${vars.lang}/work"

  - name: train-student
    help: "Train the student on the labels of both teachers"
    no_skip: true
    script:
      - "${vars.all} --until student"
    deps:
      - "corpus/${vars.lang}/prose.spacy"
      - "corpus/${vars.lang}/raw.spacy"
    outputs:
      - "training/${vars.lang}/work/student.cfg"

  - name: calibrate
    help: "Calibrate the student's confidence on English, with no target label"
    no_skip: true
    script:
      - "${vars.all}"
    deps:
      - "corpus/source/dev.spacy"
    outputs:
      - "training/${vars.lang}/model"

  - name: train-paper-student
    help: "Train the student on WikiANN's soft labels alone"
    no_skip: true
    script:
      - "${vars.paper} --until student"
    deps:
      - "corpus/source/train.spacy"
      - "corpus/source/dev.spacy"
      - "corpus/${vars.lang}/raw.spacy"
    outputs:
      - "training/${vars.lang}/work/student.cfg"

  - name: calibrate-paper
    help: "Calibrate that student on English, with no target label"
    no_skip: true
    script:
      - "${vars.paper}"
    deps:
      - "corpus/source/dev.spacy"
    outputs:
      - "training/${vars.lang}/model"

  - name: evaluate
    help: "Score both teachers and the student on the target's test split"
    script:
      - "python -m spacy_denkd evaluate training/${vars.lang} corpus/${vars.lang}/test.spacy --json metrics/${vars.lang}.json --gold-tokens --without '${vars.report_without}' --gpu-id ${vars.gpu_id}"
    deps:
      - "training/${vars.lang}/denkd-run.json"
      - "training/${vars.lang}/model"
      - "corpus/${vars.lang}/test.spacy"
    outputs:
      - "metrics/${vars.lang}.json"

  - name: package
    help: "Build the wheels of the pipeline and of spacy-denkd, which it needs"
    script:
      - "python scripts/package.py training/${vars.lang}/model ${vars.lang} metrics/${vars.lang}.json packages --wikiann"
    deps:
      - "training/${vars.lang}/model"
      - "metrics/${vars.lang}.json"
      - "pyproject.toml"
    outputs:
      - "packages"

  - name: uncertainty
    help: "After `all`, score the student's uncertainty and confidence on the target's test split"
    script:
      - "python benchmarks/uncertainty.py training/${vars.lang}/model corpus/${vars.lang}/test.spacy corpus/${vars.lang}/dev.spacy metrics/${vars.lang}-uncertainty.json --gpu-id ${vars.gpu_id}"
    deps:
      - "training/${vars.lang}/model"
      - "corpus/${vars.lang}/dev.spacy"
      - "corpus/${vars.lang}/test.spacy"
    outputs:
      - "metrics/${vars.lang}-uncertainty.json"

  - name: validate
    help: "Score the teacher before and after adapting on the target's validation split, to tune a recipe"
    script:
      - "python -m spacy_denkd evaluate training/${vars.lang} corpus/${vars.lang}/dev.spacy --json metrics/${vars.lang}-validation-seed${vars.seed}.json --limit 2000 --gold-tokens --without '${vars.report_without}' --gpu-id ${vars.gpu_id}"
    deps:
      - "training/${vars.lang}/denkd-run.json"
      - "training/${vars.lang}/teacher"
      - "corpus/${vars.lang}/dev.spacy"
    outputs:
      - "metrics/${vars.lang}-validation-seed${vars.seed}.json"

  - name: prose-text
    help: "German has only a test split, so write those lines of WikiANN that are sentences"
    script:
      - "python scripts/convert_prose.py '${vars.wikiann}' de corpus/prose/de.spacy --uner '${vars.uner}' --most 20000"
    deps:
      - "scripts/convert_prose.py"
    outputs:
      - "corpus/prose/de.spacy"

  - name: prose-train
    help: "Run `denkd train` for Portuguese, Danish, German and Chinese"
    no_skip: true
    script:
      - "${vars.prose} --lang pt --target '${vars.uner}/pt_bosque/train.iob2' --output training/prose/pt"
      - "${vars.prose} --lang da --target '${vars.uner}/da_ddt/train.iob2' --output training/prose/da"
      - "${vars.prose} --lang de --target corpus/prose/de.spacy --output training/prose/de"
      - "${vars.prose} --lang zh --target '${vars.uner}/zh_gsd/train.iob2' --output training/prose/zh"
    deps:
      - "corpus/prose/de.spacy"
    outputs:
      - "training/prose/pt/model"
      - "training/prose/da/model"
      - "training/prose/de/model"
      - "training/prose/zh/model"

  - name: prose-evaluate
    help: "Score the students, their teachers and the baseline on raw test text"
    script:
      - "python benchmarks/prose.py training/prose/pt/model '${vars.uner}/pt_bosque/test.iob2' metrics/prose-pt_bosque.json --against 'baseline=${vars.baseline}' --gpu-id ${vars.gpu_id}"
      - "python benchmarks/prose.py training/prose/da/model '${vars.uner}/da_ddt/test.iob2' metrics/prose-da_ddt.json --against 'baseline=${vars.baseline}' --gpu-id ${vars.gpu_id}"
      - "python benchmarks/prose.py training/prose/de/model '${vars.uner}/de_pud/test.iob2' metrics/prose-de_pud.json --against 'baseline=${vars.baseline}' --gpu-id ${vars.gpu_id}"
      - "python benchmarks/prose.py training/prose/zh/model '${vars.uner}/zh_gsd/test.iob2' metrics/prose-zh_gsd.json --against 'baseline=${vars.baseline}' --gpu-id ${vars.gpu_id}"
    deps:
      - "training/prose/pt/model"
      - "training/prose/da/model"
      - "training/prose/de/model"
      - "training/prose/zh/model"
    outputs:
      - "metrics/prose-pt_bosque.json"
      - "metrics/prose-da_ddt.json"
      - "metrics/prose-de_pud.json"
      - "metrics/prose-zh_gsd.json"

  - name: costs
    help: "After `demo`, measure how time and memory grow with the input"
    script:
      - "python benchmarks/scaling.py demo/es/model assets/es-raw.txt metrics/scaling.json --layers 2"
      - "python benchmarks/command_costs.py metrics/costs.json metrics/limits.json"
    deps:
      - "demo/es/model"
    outputs:
      - "metrics/scaling.json"
      - "metrics/costs.json"
      - "metrics/limits.json"

  - name: sizes-prose
    help: "After `prose`, make and score the smaller students in Portuguese and Danish"
    script:
      - "python benchmarks/sizes.py training/prose/pt '${vars.uner}/pt_bosque/test.iob2' training/sizes/pt_bosque metrics/sizes-pt_bosque.json --baseline '${vars.baseline}'"
      - "python benchmarks/sizes.py training/prose/da '${vars.uner}/da_ddt/test.iob2' training/sizes/da_ddt metrics/sizes-da_ddt.json --only default --only mini --only cnn --baseline '${vars.baseline}'"
    deps:
      - "configs/student-small.cfg"
      - "configs/student-mini.cfg"
      - "configs/student-cnn.cfg"
      - "training/prose/pt/model"
      - "training/prose/da/model"
    outputs:
      - "metrics/sizes-pt_bosque.json"
      - "metrics/sizes-da_ddt.json"

  - name: benchmark
    help: "Time the Portuguese students beside their peers. Run it on an idle machine"
    script:
      - "python benchmarks/benchmark.py corpus/source/dev.spacy '${vars.uner}/pt_bosque/dev.iob2' metrics/benchmark.json --model default=training/prose/pt/model --model int8=training/sizes/pt_bosque/int8 --model small-int8=training/sizes/pt_bosque/small-int8 --model mini=training/sizes/pt_bosque/mini --model mini-int8=training/sizes/pt_bosque/mini-int8 --model mini-int8-trimmed=training/sizes/pt_bosque/mini-int8-trimmed --model cnn=training/sizes/pt_bosque/cnn --model 'baseline=${vars.baseline}'"
    deps:
      - "metrics/sizes-pt_bosque.json"
    outputs:
      - "metrics/benchmark.json"

  - name: speed-report
    help: "Print the tables of F1 and speed, and plot one against the other"
    script:
      - "python benchmarks/speed_report.py metrics metrics/speed.png pt_bosque da_ddt"
    deps:
      - "metrics/benchmark.json"
      - "metrics/sizes-pt_bosque.json"
      - "metrics/sizes-da_ddt.json"
    outputs:
      - "metrics/speed.png"

  - name: compare-methods
    help: "Compare DenKD with the paper's own method and its seven rivals, on six languages"
    no_skip: true  # it skips its own finished stages
    script:
      - "${vars.compare} --langs es,hi,zh,cy,de,ru --methods denkd,denkd-paper,single-ts,ftdt,advpicker,rikd,dualner,msd,prokd --output metrics/methods"
    deps:
      - "${vars.configs}/teacher.cfg"
      - "${vars.configs}/adapt.cfg"
      - "${vars.configs}/student.cfg"
    outputs:
      - "metrics/methods/results.json"

  - name: compare-ablations
    help: "Compare the paper's own method with its four ablations, and with our recipe"
    no_skip: true  # it skips its own finished stages
    script:
      - "${vars.compare} --langs es,hi,de --methods denkd-paper,no-rl,no-ud,tcd,oi,denkd --output metrics/ablations"
    deps:
      - "${vars.configs}/teacher.cfg"
      - "${vars.configs}/adapt.cfg"
      - "${vars.configs}/student.cfg"
    outputs:
      - "metrics/ablations/results.json"

  - name: compare-additions
    help: "Take each of our additions out of our recipe"
    no_skip: true  # it skips its own finished stages
    script:
      - "${vars.compare} --langs es,hi,de --methods denkd,no-prune,no-mend,no-prior --output metrics/additions"
    deps:
      - "${vars.configs}/teacher.cfg"
      - "${vars.configs}/adapt.cfg"
      - "${vars.configs}/student.cfg"
    outputs:
      - "metrics/additions/results.json"

  - name: compare-seeds
    help: "Run the ablations with three seeds, in Hindi"
    no_skip: true  # it skips its own finished stages
    script:
      - "${vars.compare} --langs hi --seeds 3 --methods denkd-paper,no-rl,no-ud,tcd,oi,denkd,no-mend,no-prior --output metrics/seeds"
    deps:
      - "${vars.configs}/teacher.cfg"
      - "${vars.configs}/adapt.cfg"
      - "${vars.configs}/student.cfg"
    outputs:
      - "metrics/seeds/results.json"

  - name: compare-languages
    help: "Score DenKD and the English-only model on the paper's 27 languages"
    no_skip: true  # it skips its own finished stages
    script:
      - "${vars.compare} --langs paper --methods denkd,ftdt --output metrics/languages"
    deps:
      - "${vars.configs}/teacher.cfg"
      - "${vars.configs}/adapt.cfg"
      - "${vars.configs}/student.cfg"
    outputs:
      - "metrics/languages/results.json"

  - name: demo-train
    help: "Run `denkd train` on the sample in assets/"
    no_skip: true
    script:
      - "${vars.train} --method assets/demo.cfg --source assets/en-train.jsonl --dev assets/en-dev.jsonl --target assets/es-raw.txt --lang es --samples ${vars.samples} --as-given --cache demo/cache --output demo/es"
    deps:
      - "assets/en-train.jsonl"
      - "assets/en-dev.jsonl"
      - "assets/es-raw.txt"
    outputs:
      - "demo/es/model"

  - name: demo-evaluate
    help: "Score both teachers and the student on held-out Spanish sentences"
    script:
      - "python -m spacy_denkd evaluate demo/es assets/es-test.jsonl --json demo/metrics.json --gold-tokens --gpu-id ${vars.gpu_id}"
    deps:
      - "demo/es/model"
      - "assets/es-test.jsonl"
    outputs:
      - "demo/metrics.json"

  - name: demo-package
    help: "Build the wheels of xx_denkd_es_demo and spacy-denkd"
    script:
      - "python scripts/package.py demo/es/model es_demo demo/metrics.json demo/packages"
    deps:
      - "demo/es/model"
      - "demo/metrics.json"
      - "pyproject.toml"
    outputs:
      - "demo/packages"

  - name: demo-show
    help: "Write the entities of new Spanish sentences, with their confidence, as a table"
    no_skip: true
    script:
      - "python -m spacy_denkd annotate demo/es/model assets/es-new.txt --output demo/entities.csv --gpu-id ${vars.gpu_id}"
    deps:
      - "demo/es/model"
      - "assets/es-new.txt"
    outputs:
      - "demo/entities.csv"
