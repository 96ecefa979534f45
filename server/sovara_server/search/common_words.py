"""Words that say nothing of a text's subject, for each language that has a stemmer.

They tell a lesson's language. In a project that has the language, they are stop words too. Words
that often mean something in English are left out.
"""

COMMON_WORDS = {
    "arabic": "في من على إلى عن أن هل ما كيف متى أين هذا هذه أنا أريد",
    "armenian": "և է են որ ես ինչ ինչպես համար",
    "basque": """
        eta edo ez da dira du dute behar baina egin izan baino ere nik zer nola nahi dut
    """,
    "catalan": """
        el la els les de del amb per que és una als cal quan més jo em meu meva com puc vull
    """,
    "czech": """
        je se na do nebo že při jsou není po od když až já mi můj moje jak kde kdy co chci mohu
        můžu mám jsem prosím si
    """,
    "danish": """
        og af er til på ikke skal det en et med som hvis efter fra når jeg du kan vil har hvad
        hvordan hvor hvornår gerne der
    """,
    "dutch": """
        de het een en van voor niet op te bij zijn wordt naar als altijd moet ik je u mijn mij wij
        ons uw kan kunt wil heb hebben heeft hoe wat waar wanneer graag dat er ook om uit zou
    """,
    "esperanto": "la kaj estas de por kun ne al kiam devas",
    "estonian": """
        ja ei või kui siis ning peab oma alati enne kuni ma mina minu kas kuidas mis kus soovin
        saan palun
    """,
    "finnish": """
        ja ei tai kun jos ovat että aina ennen jälkeen vain myös minä minun olen onko miten mitä
        mikä missä milloin haluan haluaisin voin voinko voi se
    """,
    "french": """
        le la les un une des de du et ou est sont avec dans sur au aux ne pas que qui en avant je
        tu il elle nous vous mon ma mes votre vos notre ce cette ces se quel quelle quand où
        combien pourquoi peux peut puis pouvez veux voudrais avez suis été être faire faut très
        mais si
    """,
    "german": """
        der die das den dem des ein eine einen und oder ist sind mit von zu zum zur auf für im
        nur bei bis nach vor wird werden wenn immer ich du er sie es wir mein meine meinen
        meinem meiner mich mir uns unser unsere ihr ihre ihnen sich kann können darf dürfen muss
        soll möchte möchten wollen habe haben gibt wie wo wann warum welche bitte über aus um auch
        noch schon dass aber als diese dieser dieses einem einer ins beim vom
    """,
    "greek": "και το η ο τα οι του της των την να με για σε από είναι θα μου πώς πότε θέλω μπορώ",
    "hindi": "का की के को में से है हैं और पर यह मैं मेरा मेरी मुझे क्या कैसे कब",
    "hungarian": """
        az és egy nem hogy vagy kell csak meg ha után előtt mindig én hogyan mikor hol mennyi
        miért szeretnék szeretném tudok lehet kérem ez ezt
    """,
    "indonesian": """
        yang dan di ke dari untuk dengan tidak atau harus jika ini itu pada saya kami anda apa
        apakah bagaimana kapan berapa bisa mau ingin ada sudah akan tolong
    """,
    "irish": "agus na ar le ní tá atá nó chun leis ag gach",
    "italian": """
        il lo la gli le di del della dei che è un una con si sono nel alla prima dopo entro io mi
        mio mia miei ho ha hanno posso può vorrei voglio devo cosa quando quanto perché questo
        questa ma anche più delle degli dal sul essere
    """,
    "lithuanian": """
        ir yra su kad arba iki jei tik į iš apie aš mano kaip kur kada ar noriu galiu prašau
    """,
    "nepali": "छ छन् र मा लागि पनि गर्न भने हुन्छ गर्नुहोस्",
    "norwegian": """
        og av er til på ikke skal det en et med som hvis etter fra når jeg du mitt kan vil har hva
        hvordan hvor gjerne
    """,
    "persian": "از به در را که این است برای با",
    "polish": """
        w z na się nie jest że lub dla po od przez przed oraz tylko ja mi mnie mój moja moje jak
        gdzie kiedy czy ile chcę chciałbym chciałabym mogę można proszę jestem
    """,
    "portuguese": """
        de da dos das em na um uma para com não que é ao ou se por deve até antes eu você meu
        minha meus seu sua como quando onde qual quanto posso pode quero gostaria preciso tenho
        tem estou está são foi mas mais muito isso este esta pelo pela
    """,
    "romanian": """
        și în de la cu pentru nu este sau pe din se un că eu meu mea cum unde când ce vreau aș
        sunt vă rog să mai
    """,
    "russian": """
        и в на с по для что как это я мне меня мой моя моё мою нам нас вам вас ваш его её их где
        почему сколько какой какая можно могу хочу нужно надо есть был была было будет уже ещё то
        так там тут этот эта если при пожалуйста
    """,
    "serbian": """
        je se na za od ili da su sa nije је од са ако ja moj moja kako gde kada šta želim mogu
        molim li
    """,
    "sesotho": "le ho ka ya ba tsa hore kapa bakeng ha",
    "spanish": """
        el la los las de del en un una y con por para que se es al debe antes hasta si yo mi mis
        tu su sus nos le les lo usted qué cómo cuándo dónde cuál cuánto quiero quisiera necesito
        puedo puede pueden tengo tiene tienen estoy está voy ser hacer este esta esto pero muy más
        ya desde
    """,
    "swedish": """
        och att är av på inte ska det en ett med som om för när jag du mitt mina kan vill har vad
        hur gärna från efter
    """,
    "tamil": "ஒரு மற்றும் இந்த நான் என் என்ன எப்படி வேண்டும்",
    "turkish": """
        ve bir bu için ile veya değil olarak sonra önce kadar en daha gibi mi mı mu mü ne nasıl
        ben benim bana beni biz siz şu da de ki ama çok nerede neden hangi kaç istiyorum miyim
        mıyım misiniz mısınız musunuz nedir olur lütfen lazım gerekiyor
    """,
    "yiddish": "און איז ניט נישט מיט פון דער די",
}
